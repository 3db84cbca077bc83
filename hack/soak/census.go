package main

import (
	"path/filepath"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/guardian"
	"alicectl/agent/proc"
	"alicectl/origin/linkmaster"
)

// resident is a process of the world, and what it is there.
type resident struct {
	proc.Process
	// role follows api.RoleFlag on its command line, and is "" for any other program.
	role string
	site string
	// visiting is the door of the login that it belongs to. A Runtime, and what an origin runs, have none.
	visiting door
	// serving is the project of the Runtime that it belongs to.
	serving project
}

// census lists the world's processes. Only these are ever signalled.
type census []resident

func (w *world) census() census {
	var all census
	for _, p := range w.Processes() {
		environ := p.Environ()
		r := resident{Process: p, site: filepath.Base(environ.Get("HOME"))}
		if args := p.Args(); len(args) > 2 && args[1] == api.RoleFlag {
			r.role = args[2]
		}
		if home := environ.Get("OPENALICE_HOME"); home != "" {
			r.serving = project{r.site, filepath.Base(home)}
		} else {
			r.visiting = door(environ.Get(doorVariable))
		}
		all = append(all, r)
	}
	// Between a fork and its exec, a child looks like its parent.
	return all.where(func(r resident) bool {
		return r.role == "" || !slices.ContainsFunc(all, func(parent resident) bool { return parent.PID == r.Parent && parent.role == r.role })
	})
}

func (c census) where(keep func(resident) bool) census {
	return slices.DeleteFunc(slices.Clone(c), func(r resident) bool { return !keep(r) })
}

func (c census) guardians(p project) census {
	return c.where(func(r resident) bool { return r.serving == p && r.role == guardian.Role })
}

func (c census) writers(p project) census {
	return c.where(func(r resident) bool { return r.serving == p && r.role == guardian.BuiltinRole })
}

func (c census) keepers(origin string) census {
	return c.where(func(r resident) bool { return r.site == origin && r.role == linkmaster.Role })
}

func (c census) visitors(at entrance) census {
	return c.where(func(r resident) bool { return r.site == at.site && r.visiting == at.door })
}

func (c census) pids() []int {
	var pids []int
	for _, r := range c {
		pids = append(pids, r.PID)
	}
	slices.Sort(pids)
	return pids
}

func (r resident) runs() bool {
	now, found := proc.Find(r.PID)
	return found && now.Is(r.Process) && !now.Suspended
}
