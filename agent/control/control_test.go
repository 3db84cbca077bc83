package control

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/logs"
	"alicectl/testenv/scratch"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func project() api.Identity {
	return api.Identity{ID: "alice-project-0123456789ab", Key: "lab", DisplayName: "Lab", Home: "/home/alice/.openalice"}
}

// recorded is a request to OpenAlice's Guardian, and its answer.
func recorded(t testing.TB, name string) (sent, answer string) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name+".jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	sent, answer, _ = strings.Cut(string(data), "\n")
	return sent, answer
}

func recordedStatus(t testing.TB, name string) json.RawMessage {
	t.Helper()
	_, answer := recorded(t, name)
	var got response
	if err := json.Unmarshal([]byte(answer), &got); err != nil {
		t.Fatal(err)
	}
	return got.Result
}

func TestEndpoint(t *testing.T) {
	env := func(name string) string { return map[string]string{"TMP": "/scratch/", "TEMP": "/other"}[name] }
	if got := Endpoint("/home/ada/.openalice", env); got != "/home/ada/.openalice/state/guardian-control.sock" {
		t.Error(got)
	}
	if longest := "/" + strings.Repeat("a", 67); len(Endpoint(longest, env)) != MaxInHomePath ||
		!strings.HasPrefix(Endpoint(longest, env), longest) {
		t.Error(Endpoint(longest, env))
	}
	// The name is the start of: printf /aaa… | sha256sum
	if got, want := Endpoint("/"+strings.Repeat("a", 68), env), fmt.Sprintf("/scratch/openalice-guardian-%d/6ebd5ba4593e87665bdc.sock",
		os.Getuid()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWeReadOpenAlicesGuardian(t *testing.T) {
	got, err := Normalize(recordedStatus(t, "status"), project(), logs.Secrets{})
	if err != nil {
		t.Fatal(err)
	}
	disabled := api.ComponentDetail{State: "disabled", Required: new(false)}
	want := api.Status{
		Protocol: 1, Control: api.Control{APIVersion: 1, MinClientAPIVersion: 1, Capabilities: []string{"runtime.status", "runtime.stop"}},
		Class: "running", State: "running", ProductVersion: "0.89.2-beta", RuntimeVersion: "0.89.2-beta", Home: project().Home,
		AliceProject: project(),
		Owner: &api.Owner{
			Surface: "cli-server", PID: 19249, InstanceID: "ed397f9c-d143-44ff-b4d5-a6ef54f8184c",
			StartedAt: new("2026-12-25T08:53:17.265Z"), LaunchRoot: "/home/alice/OpenAlice", Mode: "detached",
		},
		Endpoints: api.Endpoints{Web: "http://127.0.0.1:47331"}, Provider: api.Provider{Kind: "source", Root: "/home/alice/OpenAlice"},
		UptimeSeconds: new(int64(5)), Capabilities: []string{"runtime.stop"},
		Components: api.Components[string]{Alice: "ready", UTA: "disabled", Connector: "disabled"},
		ComponentDetail: api.Components[api.ComponentDetail]{
			Alice: api.ComponentDetail{State: "ready", PID: 19263, Required: new(true)}, UTA: disabled, Connector: disabled,
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for name, class := range map[string]api.Class{"status-starting": api.ClassStarting, "status-stopping": api.ClassStopping} {
		if got, _ := Normalize(recordedStatus(t, name), project(), logs.Secrets{}); got.Class != class {
			t.Errorf("%s is %s", name, got.Class)
		}
	}
	_, refused := recorded(t, "stop-not-supported")
	if _, err := parseResponse([]byte(refused), "req-6"); fault.CodeOf(err) != "stop_not_supported" {
		t.Errorf("a refused stop gives %v", err)
	}
	if _, err := parseResponse([]byte(refused), "another"); fault.CodeOf(err) != fault.CodeIncompatible {
		t.Errorf("another request's answer gives %v", err)
	}
}

func TestWeReadGuardiansOfOtherVersions(t *testing.T) {
	const ready = `"state":"running","components":{"alice":"ready"}`
	for name, c := range map[string]struct {
		fields string
		class  api.Class
		has    string
	}{
		"older, with no control block": {ready + `,"runtimeVersion":"0.1.0"`, api.ClassRunning, `"productVersion":"0.1.0"`},
		"newer, with more to say": {
			ready + `,"control":{"apiVersion":7,"minClientApiVersion":1},"novelty":{"token":"SECRET"}`, api.ClassRunning,
			`"apiVersion":7`,
		},
		"newer than we may speak to": {
			ready + `,"control":{"minClientApiVersion":1.5},"endpoints":{"web":"http://127.0.0.1:1"}`, api.ClassIncompatible,
			`"endpoints":{}`,
		},
		"with a state of its own": {`"state":"migrating","components":{"alice":"ready"}`, api.ClassUnhealthy, `"state":"migrating"`},
		"whose Alice is not ready": {
			`"state":"running","components":{"alice":"offline","vault":"SECRET"}`, api.ClassUnhealthy,
			`"components":{"alice":"offline"}`,
		},
		"with fields of other types": {
			ready + `,"owner":"me","uptimeSeconds":"long","capabilities":[1,"b","a","b","NO"]`, api.ClassRunning,
			`"capabilities":["a","b"]`,
		},
		"with a provider of its own": {
			ready + `,"provider":{"kind":"nix"},"owner":{"pid":4,"launchRoot":"/app","token":"SECRET"}`, api.ClassRunning,
			`"provider":{"kind":"source","root":"/app"}`,
		},
		"with internal endpoints": {
			ready + `,"endpoints":{"web":"http://127.0.0.1:9/?token=SECRET","uta":"http://127.0.0.1:1/SECRET"}`,
			api.ClassRunning, `"endpoints":{"web":"http://127.0.0.1:9"}`,
		},
		"with an endpoint elsewhere": {
			ready + `,"endpoints":{"web":"http://127.0.0.1:9@example.test/SECRET"}`, api.ClassRunning, `"endpoints":{}`,
		},
		"with a talkative detail": {
			ready + `,"detail":"a\u001b[2J\nb token=SECRET","uptimeSeconds":1e99`, api.ClassRunning,
			`"uptimeSeconds":315360000`,
		},
	} {
		got, err := Normalize(json.RawMessage("{"+c.fields+"}"), project(), logs.Secrets{})
		if encoded := checkClean(t, got); err != nil || got.Class != c.class || !strings.Contains(encoded, c.has) {
			t.Errorf("a Guardian %s: want %s and %s, got %s, %v", name, c.class, c.has, encoded, err)
		}
	}
}

// checkClean holds what is true of every normalized status, and returns its JSON.
func checkClean(t *testing.T, status api.Status) string {
	t.Helper()
	encoded, err := json.Marshal(status)
	if err != nil || strings.Contains(string(encoded), "SECRET") {
		t.Fatalf("%s, %v", encoded, err)
	}
	checkSound(t, status)
	return string(encoded)
}

func checkSound(t *testing.T, status api.Status) {
	t.Helper()
	if status.Class == api.ClassRunning && (status.State != "running" || status.Components.Alice != "ready" ||
		status.Control.MinClientAPIVersion != 1) {
		t.Fatalf("this is not running: %+v", status)
	}
	if web := status.Endpoints.Web; web != "" && web != api.LoopbackURL(status.Endpoints.WebPort()) {
		t.Fatalf("the endpoint is %q", web)
	}
	texts := []string{
		status.State, status.ProductVersion, status.Detail, status.Surface(), status.Provider.Root,
		status.AliceProject.DisplayName, status.ComponentDetail.UTA.Detail,
	}
	if status.Class == api.ClassAbsent || status.Home != project().Home ||
		strings.ContainsFunc(strings.Join(texts, ""), unicode.IsControl) {
		t.Fatalf("%+v", status)
	}
}

// mutate replaces, removes or adds one value somewhere in a JSON object.
func mutate(random *rand.Rand, document json.RawMessage) json.RawMessage {
	junk := []string{
		`null`, `-1`, `2`, `1e308`, `true`, `""`, `"running"`, `"\u001b[2J\r\n"`, `[]`, `[[null]]`, `{}`, `{"token":"SECRET"}`,
		`"` + strings.Repeat("x", 5000) + `"`,
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(document, &object) != nil || len(object) == 0 {
		return json.RawMessage(junk[random.IntN(len(junk))])
	}
	keys := slices.Sorted(maps.Keys(object))
	switch key := keys[random.IntN(len(keys))]; random.IntN(5) {
	case 0:
		delete(object, key)
	case 1:
		object["added"] = json.RawMessage(`"SECRET"`)
	case 2:
		object[key] = mutate(random, nil)
	default:
		object[key] = mutate(random, object[key])
	}
	mutated, _ := json.Marshal(object)
	return mutated
}

func TestAnyStatusNormalizesToACleanAndStableOne(t *testing.T) {
	random, original := rand.New(rand.NewPCG(1, 2)), recordedStatus(t, "status")
	classes := map[api.Class]int{}
	for range 1000 {
		document := original
		for range 1 + random.IntN(6) {
			document = mutate(random, document)
		}
		once, err := Normalize(document, project(), logs.Secrets{})
		if err != nil {
			t.Fatalf("%s: %v", document, err)
		}
		classes[once.Class]++
		twice, _ := Normalize(json.RawMessage(checkClean(t, once)), project(), logs.Secrets{})
		if diff := cmp.Diff(once, twice); diff != "" {
			t.Fatalf("%s:\n%s", document, diff)
		}
	}
	if len(classes) < 3 {
		t.Errorf("the mutations reached only %v", classes)
	}
}

func FuzzMessages(f *testing.F) {
	for _, name := range []string{"status", "status-stopping", "stop", "stop-not-supported", "bad-json", "missing-id"} {
		sent, answer := recorded(f, name)
		f.Add([]byte(sent))
		f.Add([]byte(answer))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		if got, reply := parseRequest(line); reply.Error.Code == "" && (got.ID == "" || got.Protocol != Protocol) {
			t.Fatalf("%q passed for a request", line)
		}
		if result, err := parseResponse(line, "req-1"); err == nil {
			line = result
		}
		if status, err := Normalize(line, project(), logs.Secrets{}); err == nil {
			checkSound(t, status)
		}
	})
}

type fakeGuardian struct{ stopped chan struct{} }

func (fakeGuardian) Status(context.Context) api.Status { return api.Status{State: "starting"} }
func (g fakeGuardian) Stop()                           { close(g.stopped) }

func socketIn(t *testing.T, subdirectory string) string {
	t.Helper()
	return filepath.Join(scratch.SocketDir(t), subdirectory, "s.sock")
}

func TestOurGuardianAnswersAsOpenAlicesDoes(t *testing.T) {
	endpoint, guardian := socketIn(t, "state"), fakeGuardian{make(chan struct{})}
	server, err := Serve(t.Context(), endpoint, guardian)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if info, _ := os.Stat(endpoint); info.Mode().Perm() != 0o600 {
		t.Errorf("the socket's mode is %s", info.Mode())
	}
	send := func(line string) (got response) {
		conn, err := new(net.Dialer).DialContext(t.Context(), "unix", endpoint)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		fmt.Fprintln(conn, line)
		answer, _ := bufio.NewReader(conn).ReadBytes('\n')
		if err := json.Unmarshal(answer, &got); err != nil {
			t.Fatalf("%.80s: %v", line, err)
		}
		return got
	}
	for _, name := range []string{"bad-json", "missing-id", "wrong-protocol", "unknown-method", "stop"} {
		sent, answer := recorded(t, name)
		var want response
		_ = json.Unmarshal([]byte(answer), &want)
		got := send(sent)
		got.Error.Message, want.Error.Message = "", ""
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
	<-guardian.stopped
	if got := send(`{"protocol":1,"id":"x","method":"runtime.status","params":{"novelty":1},"client":{"apiVersion":9}}`); !got.OK {
		t.Errorf("a newer client gets %+v", got)
	}
	if got := send(strings.Repeat(" ", maxRequest)); got.Error.Code != codeTooLarge {
		t.Errorf("a huge request gets %+v", got)
	}
}

func TestALiveSocketIsNeverReplacedAndADeadOneIs(t *testing.T) {
	endpoint := socketIn(t, "state")
	first, err := Serve(t.Context(), endpoint, fakeGuardian{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Serve(t.Context(), endpoint, fakeGuardian{}); fault.CodeOf(err) != fault.CodeOwned {
		t.Fatalf("a second Guardian gets %v", err)
	}
	first.stop()
	first.listener.Close() // as a kill would, leaving the file
	first.workers.Wait()
	if _, err := Status(t.Context(), endpoint, project(), logs.Secrets{}); !errors.Is(err, ErrNobody) {
		t.Fatalf("a dead socket gives %v", err)
	}
	second, err := Serve(t.Context(), endpoint, fakeGuardian{})
	if err != nil {
		t.Fatal(err)
	}
	if status, err := Status(t.Context(), endpoint, project(), logs.Secrets{}); status.Class != api.ClassStarting {
		t.Errorf("%+v, %v", status, err)
	}
	if err := second.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Lstat(endpoint); err == nil {
		t.Error("the socket is left")
	}
}

func TestASharedDirectoryThatOthersCanWriteIsRefused(t *testing.T) {
	endpoint := socketIn(t, sharedDirName())
	if err := errors.Join(os.Mkdir(filepath.Dir(endpoint), 0o700), os.Chmod(filepath.Dir(endpoint), 0o777)); err != nil {
		t.Fatal(err)
	}
	_, serving := Serve(t.Context(), endpoint, fakeGuardian{})
	_, asking := Status(t.Context(), endpoint, project(), logs.Secrets{})
	if fault.CodeOf(serving) != "EACCES" || fault.CodeOf(asking) != "EACCES" {
		t.Errorf("serving gives %v, and asking %v", serving, asking)
	}
}

func TestADetailShowsNoValueOfASetting(t *testing.T) {
	secrets := logs.SecretsOf([]string{"LOGIN=swordfish"}, []string{"LOGIN"})
	// The second value lies across the point at which a detail is cut.
	long := strings.Repeat("x ", maxDetail/2-3) + "swordfish"
	document := `{"detail":"` + long + `","componentDetail":{"uta":{"state":"offline","detail":"refused swordfish"}}}`
	got, err := Normalize(json.RawMessage(document), project(), secrets)
	if err != nil || strings.Contains(got.Detail, "sword") || got.ComponentDetail.UTA.Detail != "refused [REDACTED]" {
		t.Errorf("got %+v, %v", got, err)
	}
}
