package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"alicectl/agent/api"
	"alicectl/agent/guardian"
	"alicectl/testenv/testuser"
)

func newEmptyWorld(t *testing.T) *world { return &world{User: testuser.New(t, "")} }

func TestTheFilesAreReadAsTheyAre(t *testing.T) {
	w, p := newEmptyWorld(t), project{firstOrigin, "lab"}
	w.Write(w.supervisorFile(p.site, "config.json"),
		`{"defaultProject":"lab","projects":{"lab":{"home":"/lab","alicectl":{"retired":true,"env":{"RATE":"5"}}}}}`)
	w.Write(w.supervisorFile(p.site, "machines.json"), `{"machines":{"box1":{"id":"01","displayName":`)
	w.Write(w.journalFile(p.site), `{"id":"a","accepted":{}}`+"\n"+`{"id":"a","accepted":{}}`+"\n"+`{"id":"ab","finished":{}}`+"\n")
	w.Write(filepath.Join(w.home(p), "data/inbox/entries.jsonl"), strings.Repeat(`{"body":"twice xx"}`+"\n", 2))
	w.Write(filepath.Join(w.home(p), "logs/server.log"), strings.Repeat("now [guardian] serving lab\n", 3))

	seen := w.observe(map[project]homeState{}, []string{"a"})
	want := facts{
		defaultOf(p.site): "local/lab", registration(p): "/lab", retirement(p): "true",
		{p, factSetting, "env.RATE"}: "5", {p, factContent, "inbox twice"}: "2",
	}
	if diff := cmp.Diff(want, seen.facts); diff != "" {
		t.Error(diff)
	}
	if len(seen.damage) != 1 || seen.journal["a"] != (journalEntry{accepted: 2}) || seen.homes[p].starts != 3 {
		t.Errorf("%+v", seen)
	}
}

func TestTwoWritersAndEveryKindOfLeftoverAreSeen(t *testing.T) {
	w, p := newEmptyWorld(t), project{firstOrigin, "lab"}
	if left := w.leftovers(); len(left) > 0 {
		t.Fatalf("before anything is planted: %q", left)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		writer := w.Command(self, api.RoleFlag, guardian.BuiltinRole)
		writer.Env = w.Env.With("HOME", w.dir(p.site)).With("OPENALICE_HOME", w.home(p))
		job := w.StartCommand(writer)
		defer job.Finish()
		defer job.Process.Signal(syscall.SIGKILL) //nolint:errcheck // the test user ends what is left
		job.Await("idling")
	}
	for network, address := range map[string]string{"unix": filepath.Join(w.Dir, "left.sock"), "tcp": "127.0.0.1:0"} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), network, address)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
	}

	spent, cancel := context.WithCancel(t.Context())
	cancel()
	if runtimes, calm := w.awaitStable(spent); calm || len(runtimes[p].writers) != 2 {
		t.Errorf("calm: %t, with %+v", calm, runtimes)
	}
	left := w.leftovers()
	for _, want := range []string{"the process", "left.sock", "a link or forward"} {
		if !slices.ContainsFunc(left, func(one string) bool { return strings.Contains(one, want) }) {
			t.Errorf("want %q among %q", want, left)
		}
	}
}

// TestMain lets this program pass for one that plays a role.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == api.RoleFlag {
		fmt.Println("idling")
		time.Sleep(commandTimeout)
		return
	}
	os.Exit(m.Run())
}
