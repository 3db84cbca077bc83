package workbench_test

import (
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/origin/workbench"
	"alicectl/testenv/webhook"
)

func TestTheWorkbenchSetsTheModeAndKeepsWarningsInView(t *testing.T) {
	u := newUser(t)
	u.Trader(1)
	u.Write(u.DefaultHome("fakealice-staged"), "")
	u.Write(u.DefaultHome("logs/server.log.1"), `{"ts":"2026-01-02T03:04:05.678Z","level":"warn","scope":"`+strings.Repeat("s", 60)+`","msg":"feed.slow"}`+"\n")
	u.Must("up", u.Checkout("app"), "--port", u.FreePort())
	u.Must("project", "use", "default")
	d := u.openWorkbench(workbench.Launch{})
	d.Await("local/default ◂")
	d.Resize(80, 24)
	u.Contains(d.Press("x"), "Stop local/default?", "1 order awaiting approval")
	d.Press("Esc", "l")
	d.Await("warn feed.slow")

	u.LeaveIncident(api.IncidentCrashLoop, strings.Repeat("it keeps failing ", 40))
	d.Await("1 project to check: local/default: incident")
	d.Press("3")
	d.Await("Incident", "Orders 1 order awaiting approval", "Guard")
	u.Contains(d.Press("/", "brake all", "Enter"), "Brake all projects of all machines?", "neither cancel nor close", "1 project to check")
	u.Contains(d.Press("y"), "No project can trade", "local/default: readonly")
	u.Equal("the mode", u.Status("trading.mode"), "readonly")

	u.Remove(u.DefaultHome("fakealice-staged")) // a higher mode would wait for the order
	d.Press("Esc")
	d.Await("in readonly")
	u.Contains(d.Press("M", "End", "Enter"), "Set local/default to pro?", "real orders")
	d.Press("Enter")
	u.Equal("the mode after one Enter too many", u.Status("trading.mode"), "readonly")
	d.Press("M", "End", "Enter", "y")
	u.Equal("the mode", u.Status("trading.mode"), "pro")
}

func TestTheWorkbenchPromotesAndPurges(t *testing.T) {
	u := newUser(t)
	u.Trader(1)
	u.Must("project", "transfer", "--yes", "--keep-source", "--from", "default",
		"--to-machine", "local", "--to-project", "spare", "--to-home", "~/spare")
	d := u.openWorkbench(workbench.Launch{})
	d.Await("local/spare ○ stopped")
	d.Resize(80, 24)
	u.Contains(d.Press("/", "promote", "Enter"), "Cannot promote: it is not a standby")
	u.Contains(d.Press("End", "/", "promote", "Enter"), "Stop and retire local/default", "nothing trades until you start it")
	u.Contains(d.Press("y"), "local/spare: promoted")
	d.Await("local/default ○ retired", "› local/spare ○ stopped")

	u.Write(u.Home+"/spare/data/config/auth.json",
		`{"version":1,"scheme":"scrypt","salt":"AAAA","hash":"AAAAAAAAAAAAAAAA","params":{"N":16,"r":1,"p":1,"keyLen":12}}`)
	u.Contains(d.Press("/", "new token", "Enter"), "The old one stops working")
	screen := d.Press("y")
	token := strings.TrimSpace(u.Must("token", "local/spare").Stdout)
	u.Contains(screen, "The admin token of local/spare", token)
	u.Lacks(d.Press("Esc"), token)

	d.Await("› local/spare ○ stopped")
	u.Contains(d.Press("/", "purge", "Enter"), "cannot be undone", "Last backup none is on record", "type: local/spare")
	u.Contains(d.Press("y", "Enter"), "Cannot delete: type local/spare first")
	if !exists(u.Home + "/spare") {
		t.Fatal("the home was deleted, although its name was not typed")
	}
	u.Contains(d.Press("Ctrl-U", "local/spare", "Enter"), "local/spare: deleted")
	if exists(u.Home + "/spare") {
		t.Error("the home is still there")
	}
}

func TestTheWorkbenchLooksAfterAMachine(t *testing.T) {
	u := newUser(t)
	u.AddMachine("box")
	hook := webhook.Start(t, webhook.Slack)
	u.Must("--machine", "box", "up", "--port", u.FreePort())
	d := u.openWorkbench(workbench.Launch{})
	d.Await("box/default ● running")
	u.Lacks(d.Resize(80, 24), " … ")
	u.Contains(d.Press("End", "A"), "Alerts of box", "Nobody would be told")
	u.Contains(d.Press("a", "phone", "Enter", "no URL", "Enter", "Enter"), "has a space")
	screen := d.Press("Enter", "Ctrl-U", hook.URL, "Enter", "slack", "Enter")
	u.Contains(screen, "› phone", "● ok", "no supervisor: default")
	u.Lacks(screen, webhook.Secret)
	u.Contains(d.Press("t"), "box: delivered")
	u.Contains(d.Press("Delete", "y"), "Nobody would be told")

	u.Contains(d.Press("Esc", "/", "install a release", "Enter", "Enter", "/no/such.tgz", "Enter"), "Installing OpenAlice on box failed", "such.tgz")
	d.Press("Esc", "Esc")
	d.Await("box/default ● running")
	u.Contains(d.Press("/", "purge", "Enter"), "Cannot purge: stop it first")
	u.Contains(d.Press("/", "forget box", "Enter"), "Remove machine box", "default is running")
	d.Press("y")
	u.Lacks(u.Must("machine", "list").Stdout, "box")
}

func TestTheWorkbenchTakesNoKeyForTheWordThatTheOriginalIsOff(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	u.Write(box.Home+"/.openalice/data/note", "kept")
	u.Write(box.Home+"/.openalice/data/config/accounts.json", `[{"id":"a","presetId":"mock"}]`)
	u.Must("project", "transfer", "--yes", "--keep-source", "--from", "box/default",
		"--to-machine", "local", "--to-project", "spare", "--to-home", "~/spare")
	u.Must("machine", "disable", "box", "--yes")
	u.Must("project", "use", "local/spare")
	d := u.openWorkbench(workbench.Launch{})
	d.Await("› local/spare ○ stopped")
	d.Resize(80, 24)
	u.Contains(d.Press("/", "promote", "Enter"), "Another copy may still be trading", "revoke the broker keys", "type: the original is off")
	u.Contains(d.Press("y", "Enter"), "Cannot promote")
	u.Contains(u.Read(u.Home+"/spare/.alicectl-role.json"), `"standby"`)
	u.Contains(d.Press("Ctrl-U", "the original is off", "Enter"), "local/spare: promoted")
}
