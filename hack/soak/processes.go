package main

import (
	"path/filepath"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/guardian"
	"alicectl/agent/proc"
	"alicectl/origin/linkmaster"
)

// process is a process of the world, and what it is there.
type process struct {
	proc.Process
	// role follows api.RoleFlag on its command line, and is "" for any other program.
	role string
	site string
	// login is the channel of the login that it belongs to. A Runtime, and what an origin runs, have none.
	login channel
	// serving is the project of the Runtime that it belongs to.
	serving project
}

// processList lists the world's processes. Only these are ever signalled.
type processList []process

func (w *world) processes() processList {
	var all processList
	for _, p := range w.Processes() {
		environ := p.Environ()
		r := process{Process: p, site: filepath.Base(environ.Get("HOME"))}
		if args := p.Args(); len(args) > 2 && args[1] == api.RoleFlag {
			r.role = args[2]
		}
		if home := environ.Get("OPENALICE_HOME"); home != "" {
			r.serving = project{r.site, filepath.Base(home)}
		} else {
			r.login = channel(environ.Get(channelVariable))
		}
		all = append(all, r)
	}
	// Between a fork and its exec, a child looks like its parent.
	return all.where(func(r process) bool {
		return r.role == "" || !slices.ContainsFunc(all, func(parent process) bool {
			return parent.PID == r.Parent && parent.role == r.role
		})
	})
}

func (c processList) where(keep func(process) bool) processList {
	return slices.DeleteFunc(slices.Clone(c), func(r process) bool { return !keep(r) })
}

func (c processList) guardians(p project) processList {
	return c.where(func(r process) bool { return r.serving == p && r.role == guardian.Role })
}

func (c processList) writers(p project) processList {
	return c.where(func(r process) bool { return r.serving == p && r.role == guardian.BuiltinRole })
}

func (c processList) linkMasters(origin string) processList {
	return c.where(func(r process) bool { return r.site == origin && r.role == linkmaster.Role })
}

func (c processList) loginProcesses(at endpoint) processList {
	return c.where(func(r process) bool { return r.site == at.site && r.login == at.channel })
}

func (c processList) pids() []int {
	var pids []int
	for _, r := range c {
		pids = append(pids, r.PID)
	}
	slices.Sort(pids)
	return pids
}

func (r process) runs() bool {
	now, found := proc.Find(r.PID)
	return found && now.Is(r.Process) && !now.Suspended
}
