package bench

import (
	"fmt"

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
	var local, remote, tar series
	var memory float64
	for round := range t.rounds(3, 1) {
		file := fmt.Sprint(round, ".tar.zst")
		memory = max(memory, t.peakMemory(&local, u, "alicectl", "project", "backup", "--no-encrypt", "--output", file).value)
		t.run(&tar, u, "sh", "-c", "tar -cf - .openalice/data | zstd -qf --single-thread -o peer.tar.zst && sync peer.tar.zst")
	}
	if !guardian.Alive() {
		t.Fatal("a backup stopped the project")
	}
	u.Must("down") // its processes would be counted among the agents
	var here, there float64
	for _, command := range [][]string{
		{"project", "restore", "0.tar.zst", "--to-machine", "box", "--to-project", "copy", "--to-home", box.Home + "/copy"},
		{"project", "backup", "--machine", "box", "--project", "copy", "--no-encrypt", "--output", "remote.tar.zst"},
	} {
		peak := watchAgents(u)
		here = max(here, t.peakMemory(&remote, u, "alicectl", command...).value)
		there = max(there, peak())
	}
	what := func(scale int) string { return fmt.Sprintf("backup of %d files, running", treeFiles*scale) }
	t.versus(what(t.scale), &local, "`tar` and `zstd`", &tar, nil)
	t.within(what(t.scale)+": memory", mib(memory), 150)
	t.within(t.sized("backup and restore of %d files over SSH: memory here", treeFiles), mib(here), 150)
	t.within(t.sized("backup and restore of %d files over SSH: memory there", treeFiles), mib(there), 150)
	t.growth(what(t.scale), what(1), 10)
}
