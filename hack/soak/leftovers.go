package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"alicectl/agent/proc"
)

// socket is an open TCP socket of this network namespace.
type socket struct {
	port, peerPort int
	listening      bool
	// name is what a descriptor's link in /proc says.
	name string
}

func tcpSockets() []socket {
	const local, remote, state, inode, listen = 1, 2, 3, 9, "0A"
	port := func(address string) int {
		_, hex, _ := strings.Cut(address, ":")
		n, _ := strconv.ParseUint(hex, 16, 16)
		return int(n)
	}
	var all []socket
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		data, _ := os.ReadFile(table) // a system may lack IPv6
		for line := range strings.Lines(string(data)) {
			// One that has no inode and is not waiting to be accepted has been closed.
			if f := strings.Fields(line); len(f) > inode && f[inode] != "inode" && (f[inode] != "0" || f[state] == "01") {
				all = append(all, socket{port(f[local]), port(f[remote]), f[state] == listen, "socket:[" + f[inode] + "]"})
			}
		}
	}
	return all
}

// leftovers describes all that the world's commands have left: processes, sockets
// on disk, and the links and forwards that its servers still hold.
func (w *world) leftovers() []string {
	var left []string
	for _, r := range w.processes() {
		left = append(left, fmt.Sprintf("the process %s on %s, %q", r.Process, r.site, r.Args()))
	}
	_ = filepath.WalkDir(w.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSocket {
			left = append(left, "the socket "+path)
		}
		return nil
	})
	var doorPorts []int
	for _, way := range w.routes {
		doorPorts = append(doorPorts, way.link.Port, way.server.Port)
	}
	held := descriptorsOfFamily(os.Getpid())
	for _, s := range tcpSockets() {
		if slices.Contains(held, s.name) && (!s.listening || !slices.Contains(doorPorts, s.port)) {
			left = append(left, fmt.Sprintf("a link or forward from port %d to port %d", s.port, s.peerPort))
		}
	}
	return left
}

// descriptorsOfFamily lists what a process and its descendants have open.
func descriptorsOfFamily(pid int) (open []string) {
	all := proc.List()
	for family := []int{pid}; len(family) > 0; family = family[1:] {
		links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", family[0]))
		for _, link := range links {
			target, _ := os.Readlink(link) // it may have been closed since
			open = append(open, target)
		}
		for _, p := range all {
			if p.Parent == family[0] {
				family = append(family, p.PID)
			}
		}
	}
	return open
}
