package testuser

import (
	"crypto/rand"

	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
)

// BrokerSecret is the key of the broker account that Trader writes.
const BrokerSecret = "hunter2hunter2"

// AddMachine registers a new SSH machine, behind a link that the test can slow, freeze and cut.
func (u *User) AddMachine(label string) (*sshd.Server, *shape.Proxy) {
	u.tb.Helper()
	machine := u.Machine(sshd.Options{Alias: label + "-direct"})
	// A copy takes a small part of an upload's time. Programs that Build did not make have none, and are uploaded.
	_ = u.Command("cp", "-Rp", u.Programs.Path(uploadedDir)+"/.local", machine.Home).Run()
	link := shape.Start(u.tb, machine.Address(), 0)
	u.AddHost(machine.HostBlock(label, machine.Via(link.Port)...))
	u.Must("machine", "add", label, "--label", label, "--yes")
	return machine, link
}

// ServerWithTwoNames registers one machine as a and as b. It runs one project, live, beside an unused default.
func (u *User) ServerWithTwoNames() {
	box, _ := u.AddMachine("a")
	u.AddHost(box.HostBlock("b"))
	u.Must("machine", "add", "b", "--label", "b", "--yes")
	u.Must("--machine", "a", "create", "alice-project", "--name", "live", "--home", box.Home+"/live", "--yes")
	u.Must("--machine", "a", "up", "--project", "live", "--port", u.FreePort())
}

// Trader gives the default project a broker account, and a file that does not compress. It returns that file's content.
func (u *User) Trader(size int) (content string) {
	noise := make([]byte, size)
	_, _ = rand.Read(noise)
	u.Write(u.DefaultHome("data/large"), "x"+string(noise))
	u.Write(u.DefaultHome("data/config/accounts.json"), `[{"id":"a","presetId":"mock","presetConfig":{"key":"`+BrokerSecret+`"}}]`)
	return "x" + string(noise)
}
