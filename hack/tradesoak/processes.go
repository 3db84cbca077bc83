package main

import (
	"context"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/proc"
	"alicectl/testenv/webapi"
)

// What follows api.RoleFlag on the command lines of OpenAlice's processes, and of ours.
const (
	roleGuardian   = "guardian"
	roleAlice      = "alice"
	roleUTA        = "uta"
	roleSupervisor = "service"
	roleParent     = "service-parent"
	roleAgent      = api.RoleAgent
)

// settledAge is the age from which a process is taken to have made its last exec.
const settledAge = 5 * time.Second

// process is a process, and what it is in the world.
type process struct {
	proc.Process
	identity
}

type identity struct {
	role string
	// userHome is its HOME, and home the project's, if it belongs to one.
	userHome, home string
	webPort        string
}

// processTable lists the world's processes. Only these are ever signalled.
type processTable struct {
	dir string

	mu sync.Mutex
	// known spares reading each environment several times a second.
	known map[int]process
}

func newProcessTable(dir string) *processTable { return &processTable{dir: dir} }

func identify(p proc.Process) identity {
	environ := p.Environ()
	found := identity{userHome: environ.Get("HOME"), home: environ.Get("OPENALICE_HOME"), webPort: environ.Get("OPENALICE_WEB_PORT")}
	if args := p.Args(); len(args) > 2 && args[1] == api.RoleFlag {
		found.role = args[2]
	}
	return found
}

func (t *processTable) read() processList {
	t.mu.Lock()
	defer t.mu.Unlock()
	var all processList
	known := map[int]process{}
	for _, p := range proc.List() {
		now, isKnown := t.known[p.PID]
		if !isKnown || !now.Is(p) {
			now.identity = identify(p)
		}
		now.Process = p
		if time.Since(p.Started) > settledAge {
			known[p.PID] = now
		}
		if strings.HasPrefix(now.userHome, t.dir+"/") {
			all = append(all, now)
		}
	}
	t.known = known
	// Between a fork and its exec, a child looks like its parent.
	return all.where(func(child process) bool {
		return child.role == "" || !slices.ContainsFunc(all, func(parent process) bool {
			return parent.PID == child.Parent && parent.role == child.role
		})
	})
}

type processList []process

func (l processList) where(keep func(process) bool) processList {
	return slices.DeleteFunc(slices.Clone(l), func(p process) bool { return !keep(p) })
}

func (l processList) on(m *machine) processList {
	return l.where(func(p process) bool { return p.userHome == m.disk.Dir })
}

func (l processList) of(r *replica) processList {
	return l.where(func(p process) bool { return p.home == r.home })
}

func (l processList) as(roles ...string) processList {
	return l.where(func(p process) bool { return slices.Contains(roles, p.role) })
}

func (l processList) runtime() processList { return l.as(roleGuardian, roleAlice, roleUTA) }

// commands are the processes that do a command's work, which may outlast the command.
func (l processList) commands() processList {
	return l.where(func(p process) bool {
		lasting := []string{roleGuardian, roleAlice, roleUTA, "connector", roleSupervisor, roleParent, ""}
		return !slices.Contains(lasting, p.role)
	})
}

func (l processList) signal(signal syscall.Signal) {
	for _, p := range l {
		_ = p.Signal(signal) // it may have ended since
	}
}

func (l processList) String() string {
	var names []string
	for _, p := range l {
		names = append(names, p.role+" "+p.String())
	}
	return strings.Join(names, ", ")
}

// site is the Web API of this very Alice. Another may get her port once she has ended.
func (p process) site() webapi.Site {
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil && !p.Alive() {
			conn.Close()
			return nil, net.ErrClosed
		}
		return conn, err
	}
	return webapi.Site{URL: "http://127.0.0.1:" + p.webPort, Dial: dial}
}
