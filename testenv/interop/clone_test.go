//go:build linux

package interop

import (
	"os"
	"syscall"
	"testing"
)

// The container has this machine's id and home, and a name and pids of its own. Its processes can be seen from here.
func TestARuntimeInAContainerWithOurMachineIDKeepsItsHome(t *testing.T) {
	w := newReleaseWorld(t)
	w.Env = w.Env.With("OPENALICE_MACHINE_ID", "cloned")
	home := w.quietHome(w.Home + "/.openalice")
	container := w.Command("sh", "-ec", "mount -t proc proc /proc; hostname twin; alicectl up; echo started; read line")
	container.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: 0, HostID: os.Getgid(), Size: 1}},
	}
	input, err := container.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	w.StartCommand(container).Await("started")
	// Another host cannot use the socket.
	if err := os.Remove(home + "/state/guardian-control.sock"); err != nil {
		t.Fatal(err)
	}

	alice := w.only(aliceRole())
	for _, command := range [][]string{{"up"}, {"up", "--takeover"}, {"down", "--force"}} {
		refused := w.Run(append(command, "--json")...)
		w.want(refused, "error.code", "EOWNED")
		w.contains(refused.Field("error.message"), "another machine, twin")
	}
	if !alice.Alive() {
		t.Fatal("the container's Alice was ended")
	}
}
