package service

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/proc"
)

// Cron is what can be seen of the cron that would start a detached service.
type Cron struct {
	// Installed says that there is a crontab program, and Listed that the account's table has the service's lines.
	Installed, Listed bool
	// Unreadable is why the table is not known.
	Unreadable error
	// Running says that a cron daemon is. Hidden says that this account cannot see root's processes.
	Running, Hidden bool
	// AtBoot says that the system is known to start the daemon. A container runs only its own command.
	AtBoot bool
}

// Cron looks for the cron of a detached service.
func (h Host) Cron(ctx context.Context, service api.Service) Cron {
	cron := Cron{Installed: h.HasCrontab()}
	if !cron.Installed {
		return cron
	}
	cron.Listed, cron.Unreadable = detached{h, service}.isInCrontab(ctx)
	cron.Running = slices.ContainsFunc(proc.List(), isCronDaemon)
	first, visible := proc.Find(1)
	cron.Hidden = !visible
	cron.AtBoot = isCronDaemon(first) || h.startsCron(first.Name)
	return cron
}

func isCronDaemon(p proc.Process) bool {
	name := p.Name
	if name == "busybox" {
		if args := p.Args(); len(args) > 1 {
			name = args[1]
		}
	}
	return (name == "cron" || name == "crond") && !p.InOtherContainer()
}

// startsCron reports whether the init program of that name is set to start a cron at boot.
func (h Host) startsCron(init string) bool {
	var patterns []string
	switch strings.TrimSuffix(init, "-init") {
	case "launchd":
		return true
	case "systemd":
		patterns = []string{"/etc/systemd/system/*.wants/*cron*.service"}
	case "init", "openrc":
		patterns = []string{"/etc/runlevels/*/*cron*", "/etc/rc[2-5].d/S*cron*", "/etc/rc.d/S*cron*"}
	case "runit":
		patterns = []string{"/etc/runit/runsvdir/default/*cron*"}
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		found, _ := filepath.Glob(h.Root + pattern)
		return len(found) > 0
	})
}
