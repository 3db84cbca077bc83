package bench

import (
	"fmt"
	"math/rand/v2"

	"alicectl/testenv/mirror"
	"alicectl/testenv/need"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
)

// The size of OpenAlice 0.94.0 unpacked. Its archive is a little over half of that.
const releaseBytes = 110 << 20

// installFar has no target of its own. It shows how much of a deployment's time goes to getting the release there.
func installFar(t trial) {
	if !t.isUsual() {
		t.Skip("a release has one size")
	}
	need.Program(t, "scp")
	u := t.newUser()
	box := u.Machine(sshd.Options{OpenSSH: true})
	u.AddHost(box.HostBlock("far", box.Via(shape.Start(t, box.Address(), roundTrip).Port)...))
	u.Must("machine", "add", "far", "--label", "far", "--yes")

	content := make([]byte, releaseBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content[:releaseBytes/2])
	packed := mirror.Fake("true", "0.94.0").WithEntry(mirror.File("share/payload", 0o644, content)).Archive()
	u.Write(u.Home+"/release.tar.gz", string(packed))

	var ours, scp series
	for range t.rounds(3, 1) {
		u.Remove(box.Home + "/.openalice")
		logins := box.Connections()
		t.run(&ours, u, "alicectl", "install", "--machine", "far", "--archive", "release.tar.gz")
		u.Equal("the logins", fmt.Sprint(box.Connections()-logins), "1")
		t.run(&scp, u, "scp", "-F", u.SSHConfig, "release.tar.gz", "far:"+box.Home+"/copy")
	}
	t.versus(fmt.Sprintf("`install` of an archive of %d MiB, %d ms", len(packed)>>20, roundTrip.Milliseconds()), &ours, "`scp`", &scp, nil)
}
