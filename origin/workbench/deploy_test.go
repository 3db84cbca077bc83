package workbench_test

import (
	"fmt"
	"testing"

	"alicectl/origin/workbench"
	"alicectl/testenv/mirror"
	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
)

func TestWorkbenchOffersToDeployOnANewMachine(t *testing.T) {
	u := newUser(t)
	need.Program(t, "git")
	box := u.Machine(sshd.Options{})
	u.Write(u.Home+"/release.tar.gz", string(mirror.Fake(programs.Path("fakealice"), "0.94.0").Archive()))
	// A definition that is there already makes the service a detached one, so that the test reaches no real systemd.
	onBox := u.Command("alicectl", "service", "print", "--detached", "--json", "--home", box.Home+"/.openalice-lab")
	onBox.Env = u.Env.With("HOME", box.Home)
	printed := u.StartCommand(onBox).Finish()
	u.Write(printed.Field("result.service.path"), printed.Field("result.content"))

	s := u.openWorkbench(workbench.Launch{})
	u.Contains(s.Press("a", "Down", "Enter", "Enter"), "Deploy a project on box")
	u.Contains(s.Press("lab", "Enter", "~/release.tgz", "Enter", "Enter"), "Planning box/lab failed")
	u.Contains(s.Press("Esc", "Enter", "Backspace", "Backspace", "ar.gz", "Enter", "Enter"), "Deploy box/lab?", "install OpenAlice 0.94.0")
	u.Contains(s.Press("y"), "Deployed box/lab", "running", "a crash: yes")
	u.Contains(s.Press("End"), "alerts add")
	s.Press("Esc")
	s.Await("› box/lab")
	u.Equal("the logins", fmt.Sprint(box.Connections()), "1")
	u.Contains(s.Press("N", "lab", "Enter", "Enter", "Enter"), "Nothing was changed on box")
}
