package bench

import (
	"fmt"
	"os"

	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
)

// backup copies a running project, here and over SSH, and restores it. It encrypts nothing, so that tar is a fair peer.
func backup(t trial) {
	need.Program(t, "zstd")
	u := t.newUser()
	box := u.Machine(sshd.Options{})
	u.Must("machine", "add", box.Alias, "--label", "box", "--yes")
	writeTree(u, u.Home+"/.openalice", treeFiles*t.scale)
	u.Must("up")
	guardian := u.Process("owner.pid")
	var local, remote, restore, tar series
	var memory, here, there float64
	for round := range t.rounds(3, 1) {
		key := fmt.Sprint("copy", round)
		memory = max(memory, t.peakMemory(&local, u, "alicectl", "project", "backup", "--no-encrypt", "--output", "local.tar.zst").value)
		t.run(&tar, u, "sh", "-c", "tar -cf - .openalice/data | zstd -q --single-thread -o peer.tar.zst && sync peer.tar.zst")
		peak := watchAgents(u)
		here = max(here,
			t.peakMemory(&restore, u, "alicectl", "project", "restore", "local.tar.zst", "--to-machine", "box",
				"--to-project", key, "--to-home", box.Home+"/"+key).value,
			t.peakMemory(&remote, u, "alicectl", "project", "backup", "--machine", "box", "--project", key,
				"--no-encrypt", "--output", "remote.tar.zst").value)
		there = max(there, peak())
		for _, path := range []string{u.Home + "/local.tar.zst", u.Home + "/peer.tar.zst", u.Home + "/remote.tar.zst"} {
			if err := os.Remove(path); err != nil {
				t.Fatal(err)
			}
		}
	}
	if !guardian.Alive() {
		t.Fatal("a backup stopped the project")
	}
	what := func(scale int) string { return fmt.Sprintf("backup of %d files, running", treeFiles*scale) }
	t.versus(what(t.scale), &local, "`tar` and `zstd`", &tar, nil)
	t.within(what(t.scale)+": memory", mib(memory), 150)
	t.within(t.sized("backup and restore of %d files over SSH: memory here", treeFiles), mib(here), 150)
	t.within(t.sized("backup and restore of %d files over SSH: memory there", treeFiles), mib(there), 150)
	t.growth(what(t.scale), what(1), 10)
}
