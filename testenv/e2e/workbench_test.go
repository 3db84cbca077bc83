package e2e

import (
	"testing"

	"alicectl/origin/workbench"
	"alicectl/testenv/tuidriver"
)

func TestTheWorkbenchRollsBackAndHelpHasEveryCommand(t *testing.T) {
	u := newUpdatable(t)
	u.offer(migrate)
	u.Must(quickUpdate("")...)
	u.Write(u.dir+"/data/config/accounts.json", `[{"id":"sim","presetId":"mock"},{"id":"more","presetId":"mock"}]`)
	u.Must("project", "use", "default")
	d := tuidriver.Open(t, u.User, workbench.Launch{})
	d.Await("local/default ◂")

	d.Resize(200, 120)
	u.Contains(d.Press("?"), "Mode:", "Brake all", "Promote", "Alerts:", "Service install", "Install a release", "Token:", "Purge",
		"Update", "Roll back", "Deploy", "Transfer", "Back up", "Restore", "Open a shell")

	d.Press("Esc")
	d.Resize(80, 24)
	u.Contains(d.Press("/", "rollback", "Enter"), "from 0.95.0 to 0.94.0", "account more is removed")
	d.Press("y")
	u.wantOn("0.94.0", "pro")
}
