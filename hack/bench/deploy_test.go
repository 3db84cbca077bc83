package bench

import (
	"fmt"

	"alicectl/testenv/mirror"
	"alicectl/testenv/need"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
)

// deployFar takes a server that has nothing, not even the agent, to the real release under a service.
func deployFar(t trial) {
	if !t.isUsual() {
		t.Skip("a release has one size")
	}
	need.Program(t, "scp")
	release, err := mirror.Load(t.realRelease())
	if err != nil {
		t.Fatal(err)
	}
	packed := release.Archive()

	var ours, scp, up series
	for round := range t.rounds(3, 1) {
		t.part(fmt.Sprint(round), func(t trial) {
			u := t.newUser()
			u.Write(u.Home+"/release.tar.gz", string(packed))
			box := u.Machine(sshd.Options{OpenSSH: true})
			u.AddHost(box.HostBlock("far", box.Via(shape.Start(t, box.Address(), roundTrip).Port)...))
			t.run(&ours, u, "alicectl", "deploy", "far", "--name", "lab", "--archive", "release.tar.gz", "--detached", "--yes")
			u.Equal("the logins", fmt.Sprint(box.Connections()), "1")
			u.Must("down")

			// The start that deploy made was a home's first, so this one is too.
			u.Must("project", "create", "far/other", "--yes")
			t.run(&up, u, "alicectl", "up", "far/other")
			u.Must("down", "far/other")
			t.run(&scp, u, "scp", "-F", u.SSHConfig, "release.tar.gz", "far:"+box.Home+"/copy")
		})
	}
	allowed := scp.median()
	allowed.value += up.median().value + 5000
	what := fmt.Sprintf("`deploy` of an archive of %d MiB, %d ms", len(packed)>>20, roundTrip.Milliseconds())
	t.note(row{what: what, ours: ours.median(), peer: "`scp`, one `up` and 5 s", theirs: allowed, most: new(1.0)})
}
