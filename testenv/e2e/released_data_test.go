package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"alicectl/testenv/testuser"
)

// These tests open what release a8ed02e stored. When one fails, mend the product or add a migration: the fixtures stay as they are.

// releasedID is the id that the release gave a home. This and the digests below do not
// call the product, so that a change in how it derives a file's name is noticed.
func releasedID(home string) string {
	digest := sha256.Sum256([]byte("openalice/alice-project/v1\x00" + home))
	return fmt.Sprintf("alice-project-%x", digest[:12])
}

// releasedHome is what a test needs to know of the files that unpackReleased wrote.
type releasedHome struct {
	// port, checkout and unit are those of project lab.
	port, checkout, unit string
}

func (u user) unpackReleased() releasedHome {
	u.t.Helper()
	if runtime.GOOS != "linux" {
		u.t.Skip("the released program wrote these files on Linux, where they have other paths")
	}
	labID := releasedID(u.Home + "/lab")
	labDigest := sha256.Sum256([]byte(labID))
	service := fmt.Sprintf("openalice-%x", labDigest[:5])
	home := releasedHome{port: u.FreePort(), checkout: u.Checkout("app"), unit: u.Home + "/.config/systemd/user/" + service + ".service"}
	template := strings.NewReplacer(
		"%HOME%", u.Home, "%DIR%", u.Dir, "%PATH%", u.Env.Get("PATH"), "%PORT%", home.port, "%SERVICE%", service,
		"%LAB_ID%", labID, "%DEFAULT_ID%", releasedID(u.DefaultHome("")),
		"%NOTES_ID%", releasedID(u.Home+"/notes"), "%MOVED_ID%", releasedID(u.Home+"/moved"),
		"%NO_NEWLINE%\n", "",
	)
	for _, file := range txtar.Parse([]byte(u.Read("testdata/released/home.txt"))).Files {
		content := template.Replace(string(file.Data))
		_, afterFirstLine, _ := strings.Cut(content, "\n")
		digest := sha256.Sum256([]byte(afterFirstLine))
		content = strings.Replace(content, "%DIGEST%", fmt.Sprintf("%x", digest[:8]), 1)
		u.Write(filepath.Join(u.Home, template.Replace(file.Name)), content)
	}
	return home
}

func TestAReleasedConfigurationOpensWhole(t *testing.T) {
	u := newUser(t)
	released := u.unpackReleased()
	check := func() {
		t.Helper()
		projects := u.Must("project", "list", "--json")
		u.Equal("the projects", rows(projects, "projects", "key", "displayName", "home", "product"), strings.Join([]string{
			"default Default AliceProject " + u.DefaultHome("") + " trader",
			"lab Läb " + u.Home + "/lab trader",
			"moved Default AliceProject " + u.Home + "/moved trader",
			"notes Notes " + u.Home + "/notes nano",
		}, "\n"))
		u.Equal("the Default", projects.Field("defaultTarget.machine")+"/"+projects.Field("defaultTarget.project"), "box/far")
		u.Contains(rows(u.Must(words("config show --project lab --json")...), "result.settings", "key", "value", "source"),
			"port "+released.port+" project-config", "updateChecks false machine-config", "env.BROKER_KEY project-config")
		u.Contains(rows(u.Must(words("config show --project default --json")...), "result.settings", "key", "value"),
			"retired true", "env.OPENALICE_TRADING_MODE")
		u.Equal("the machines", rows(u.Must("machine", "list", "--json"), "machines", "id", "label", "target", "enabled"),
			"787bd73a69d041dc934331bb407da965 box box true\n52b60c67a9c34f3da2023b00008bb3e0 spare spare false")
		u.Contains(u.Read(u.Home+configFile), `"kept": 1.0`, `"hunter2"`, `"readonly"`)
	}
	before := u.Read(u.Home + configFile)
	check()
	u.Equal("the file after reading", u.Read(u.Home+configFile), before)

	u.Must(words("config set --project notes env.TZ UTC")...)
	u.Contains(u.Read(u.Home+configFile), `"schemaVersion": 3`)
	check()

	u.Must("config", "downgrade")
	u.Contains(u.Read(u.Home+configFile), `"schemaVersion": 2`)
	check()
}

func TestAReleasedJournalOpensWhole(t *testing.T) {
	u := newUser(t)
	u.unpackReleased()
	history := func() string {
		return rows(u.Must(words("history --machine local --limit 100 --json")...), "result.changes", "actor", "action",
			"project", "outcome")
	}
	before := history()
	u.Equal("the number of changes", fmt.Sprint(strings.Count(before, "ada@laptop")), "16")
	u.Contains(before, "project transfer to local/moved default sent, and retired", "service install lab installed", "create notes created")

	// An operation that the release finished is answered from the journal, and is not done again.
	u.Must(words("config set --machine local --defaults updateChecks true")...)
	u.Must(words("config set --machine local --defaults updateChecks false --operation-id g5wax2blpyljwbrp")...)
	u.Contains(u.Read(u.Home+configFile), `"updateChecks": true`)
	u.Contains(history(), before)
}

func TestAProjectThatTheReleaseRetiredStaysRetired(t *testing.T) {
	u := newUser(t)
	u.unpackReleased()
	u.Fails(1, "ERETIRED", words("up --project default"))

	// The copy's accounts open with the key that the transfer sealed them with.
	plan := u.Must(words("project transfer --from moved --to-machine local --to-project next --to-home ~/next --plan --json")...)
	u.Equal("the copy's accounts", plan.Field("plan.credentials.broker.count"), "1")

	// With no configuration to read, only the launch record says that it is retired.
	u.Write(u.Home+configFile, "{")
	refused := u.Run("up", "--home", u.DefaultHome(""))
	u.Contains(refused.Stderr, "retired")
	u.WantClass("absent", "--home", u.DefaultHome(""))
}

// The release kept a retirement only in the Supervisor root, where removing the project would have shed it.
func TestARetirementByTheReleaseMovesIntoTheHome(t *testing.T) {
	for _, command := range []string{"up", "down"} {
		t.Run(command, func(t *testing.T) {
			u := newUser(t)
			u.unpackReleased()
			u.Run(command, "--project", "default")
			u.Contains(u.Read(u.DefaultHome("")+"/data/config/trading.json"), `"lite"`)

			if err := os.RemoveAll(u.Home + testuser.ConfigDir); err != nil {
				t.Fatal(err)
			}
			u.Fails(1, "ERETIRED", []string{"up", "--home", u.DefaultHome("")})
		})
	}
}

// The release's program reads only config.json. After a crash it would start a readonly project in pro.
func TestSchema1WaitsUntilNoServiceRunsTheReleasedProgram(t *testing.T) {
	u := newServiceUser(t)
	u.unpackReleased()
	u.Write(u.state+"/enabled", "")
	u.Remove(u.Home + testuser.ConfigDir + "/alicectl/services/" + releasedID(u.Home+"/lab") + "/down")
	before := u.Read(u.Home + configFile)
	u.exits(1, "config downgrade --schema 1", "project lab runs an earlier alicectl", "up --home "+u.Home+"/lab", "ESERVICECONFLICT")
	u.Equal("the file after the refusal", u.Read(u.Home+configFile), before)
	u.exits(0, "config downgrade", "from schema 3 to 2")

	u.exits(0, "up --project lab")
	u.exits(0, "config downgrade --schema 1", "from schema 2 to 1")
	u.exits(0, "restart --project lab")
	status := u.exits(0, "status --project lab --json --wait 30")
	u.Equal("the setting", u.processAt(status, guardianPID).Environ().Get("BROKER_KEY"), "hunter2")
}

func TestAServiceThatTheReleaseInstalledIsStillOurs(t *testing.T) {
	u := newServiceUser(t)
	released := u.unpackReleased()
	u.Write(u.state+"/enabled", "")
	u.exits(0, "status --project lab", "Runtime: absent", "Supervised by: systemd user unit", "stays down until up")

	// Only the launch record names the checkout.
	u.exits(0, "up --project lab")
	status := u.exits(0, "status --project lab --json --wait 30")
	u.Equal("the checkout", status.Field("result.status.provider.root"), released.checkout)
	u.Equal("the address", status.Field("result.status.endpoints.web"), "http://127.0.0.1:"+released.port)
	u.Equal("the setting", u.processAt(status, guardianPID).Environ().Get("BROKER_KEY"), "hunter2")
	u.Equal("the Guardian's parent", fmt.Sprint(u.processAt(status, guardianPID).Parent), status.Field(servicePID))

	// A definition that is not recognised as ours would be left in place.
	u.exits(0, "service uninstall --project lab --yes", "Service: uninstalled")
	if exists(released.unit) {
		t.Fatal("the unit is still there")
	}
}

func TestAReleasedBackupRestoresWhole(t *testing.T) {
	for file, flags := range map[string]string{"backup.tar.zst": "", "backup.tar.zst.age": " --passphrase-file passphrase"} {
		t.Run(file, func(t *testing.T) {
			u := newUser(t)
			u.Write(u.Home+"/"+file, u.Read("testdata/released/"+file))
			u.Write(u.Home+"/passphrase", "correct horse\n")
			restore := "project restore " + file + flags
			u.Contains(u.Must(words(restore+" --verify")...).Stdout, "is whole", "18 files")
			u.Must(words(restore + " --to-project lab --to-home ~/lab")...)
			u.Contains(u.Read(u.Home+"/lab/data/trading/a/commit.json"), "bought one AAPL")

			plan := u.Must(words("project transfer --from lab --to-machine local --to-project next --to-home ~/next --plan --json")...)
			u.Equal("the accounts", plan.Field("plan.credentials.broker.count"), "1")

			u.Must("project", "use", "lab")
			u.Must("up", "--port", u.FreePort())
			u.Contains(u.alice("workspace list").Stdout, "research", u.Home+"/lab/workspaces/")
			u.Contains(u.alice("issue show --workspace research --id read-the-call").Stdout, "Read the call")
			u.Contains(u.alice("inbox list").Stdout, "Margins held")
		})
	}
}
