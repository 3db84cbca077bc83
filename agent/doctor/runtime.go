package doctor

import (
	"context"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/control"
	"alicectl/agent/lease"
	"alicectl/agent/logs"
	"alicectl/agent/proc"
	"alicectl/probe"
	"alicectl/probe/format"
	"alicectl/probe/health"
)

// webLimit is OpenAlice's bound on its doctor's probe.
const webLimit = 750 * time.Millisecond

func (p Project) advised(check api.Check) api.Check {
	return check.WithDetail(p.Status.Detail).WithAdvice(p.Advice.Hint, p.Advice.Next...)
}

func (p Project) ownership() api.Check {
	const id = "runtime.ownership"
	switch status := p.Status; {
	case p.isAtRest():
		return api.Pass.Check(id, "the project is stopped")
	case p.absent():
		return p.advised(api.Warn.Check(id, "no Runtime holds %s", status.Home))
	case status.Class == api.ClassIncompatible, status.Class == api.ClassUnhealthy:
		return p.advised(api.Fail.Check(id, "the Runtime is %s", health.State(status.Class).Word()))
	case status.Owner == nil:
		return api.Pass.Check(id, "the Runtime is %s", health.State(status.Class).Word()).WithDetail(status.Detail)
	default:
		return api.Pass.Check(id, "%s (pid %d) holds the home, which is %s", status.Owner.Surface, status.Owner.PID,
			health.State(status.Class).Word())
	}
}

func (p Project) web(ctx context.Context) api.Check {
	const id = "runtime.web"
	web := p.Status.Endpoints.Web
	switch {
	case web == "" && p.absent():
		return api.Pass.Check(id, "there is no Web endpoint, since nothing runs")
	case web == "":
		return api.Fail.Check(id, "the home is in use, and no Web endpoint on loopback is reported")
	case p.kind() == api.ProviderCommand && p.Status.Class == api.ClassRunning:
		return api.Pass.Check(id, "%s has just answered the Guardian's health check", web)
	case p.kind() == api.ProviderCommand:
		return api.Fail.Check(id, "%s does not pass the Guardian's health check", web)
	}
	ctx, cancel := context.WithTimeout(ctx, webLimit)
	defer cancel()
	began := time.Now()
	if err := probe.Alice(ctx, web); err != nil {
		return api.Fail.Check(id, "%s failed its health check, which may take %s: %v", web, webLimit, err).
			WithAdvice("", fault.OnProject("logs", "--level", "warn"))
	}
	return api.Pass.Check(id, "%s answered in %d ms", web, time.Since(began).Milliseconds())
}

func (p Project) components() []api.Check {
	states, details := p.Status.Components, p.Status.ComponentDetail
	var checks []api.Check
	for _, c := range []struct {
		name, state, detail, loss string
		trouble                   api.Verdict
	}{
		{"Alice", states.Alice, details.Alice.Detail, "", api.Fail},
		{"UTA", states.UTA, details.UTA.Detail, "nothing trades until it is ready", api.Warn},
		{"Connector", states.Connector, details.Connector.Detail, "no notification is sent until it is ready", api.Warn},
	} {
		switch check := api.Pass.Check("component."+strings.ToLower(c.name), "%s is %s", c.name, c.state); c.state {
		case "":
		case api.ComponentReady, api.ComponentDisabled:
			if c.name == "UTA" && c.state == api.ComponentReady && health.TradingOf(p.Status).State == api.TradingStateUnknown {
				check = api.Unverified.Check(check.ID, "UTA was ready when it started, and could not be asked now")
			}
			checks = append(checks, check)
		default:
			check.Status = c.trouble
			checks = append(checks, check.WithDetail(c.detail).WithAdvice(c.loss, fault.OnProject("logs", "--level", "warn")))
		}
	}
	return checks
}

func (p Project) processes() api.Check {
	const id = "runtime.processes"
	suspended := slices.DeleteFunc(slices.Clone(p.Processes), func(process proc.Process) bool { return !process.Suspended })
	switch {
	case len(p.Orphans) > 0:
		return api.Fail.Check(id, "the Guardian is gone, and left %s running", proc.Names(p.Orphans)).
			WithAdvice(p.Advice.Hint, p.Advice.Next...)
	case len(suspended) > 0:
		return api.Fail.Check(id, "frozen by a signal: %s", proc.Names(suspended)).
			WithAdvice("resume it with kill -CONT PID, or restart the project", fault.OnProject("restart", "--force"))
	case p.absent():
		return api.Pass.Check(id, "no process of a Runtime is left")
	case len(p.Processes) == 0:
		return api.Unverified.Check(id, "the Runtime's processes cannot be seen from this account and machine")
	default:
		return api.Pass.Check(id, "%d processes, none orphaned or suspended", len(p.Processes))
	}
}

func (p Project) locks() api.Check {
	const id = "runtime.locks"
	held, check := 0, api.Check{}
	for _, lock := range p.Locks {
		switch {
		case lock.State == lease.Foreign:
			return api.Fail.Because(id, lock.Refusal()).WithAdvice(p.Advice.Hint, p.Advice.Next...)
		case lock.State == lease.Unreadable:
			return api.Unverified.Because(id, lock.Refusal())
		case lock.State == lease.Stale:
			check = api.Warn.Check(id, "%s is stale: %s", lock.Dir, lock.Reason).WithAdvice("the next start or stop clears it")
		case lock.State == lease.Held && lock.Silent():
			check = api.Warn.Check(id, "pid %d has not renewed %s since %.40s", lock.Owner.PID, lock.Dir, lock.Owner.HeartbeatAt).
				WithAdvice("it may be frozen, or the disk full; after a sleep this passes within a minute")
		case lock.Active():
			held++
		}
	}
	if check.ID != "" {
		return check
	}
	return api.Pass.Check(id, "%d of the home's locks are held, and none is stale or foreign", held)
}

// lastRun distinguishes a Runtime that was stopped from one that crashed.
func (p Project) lastRun() api.Check {
	const id = "runtime.last-run"
	const hint = "if the project should stay stopped, run down, which clears this finding"
	next := []fault.Action{fault.OnProject("logs", "--lines", "50"), fault.OnProject("up")}
	switch {
	case !p.absent():
		return api.Pass.Check(id, "the last run has not ended")
	case p.Status.Crash != nil:
		return api.Fail.Check(id, "the project crashed %s", p.Status.Crash.Text(time.UTC)).WithAdvice(hint, next...)
	case p.Shutdown != nil:
		return api.Warn.Check(id, "the project shut down %s", p.Shutdown.Text(time.UTC)).WithAdvice(hint, next...)
	case !p.Desired.StoppedAt.IsZero():
		return api.Pass.Check(id, "it was stopped on request, at %s", format.Time(p.Desired.StoppedAt.UTC()))
	case p.Desired.Retired():
		return api.Pass.Check(id, "the project is retired")
	case p.Last.Home == "" && p.Home.OpenAliceMark() == "":
		return api.Pass.Check(id, "no Runtime has run here")
	default:
		return api.Warn.Check(id, "nothing shows how the last run ended").WithAdvice(hint, next...)
	}
}

func (p Project) socket() api.Check {
	const id = "runtime.socket"
	switch length := len(p.Socket); {
	case p.SweptSocket != "":
		return api.Warn.Check(id, "the control socket, %s, has been removed", p.SweptSocket).
			WithAdvice("alicectl does without it, but openalice cannot reach the Runtime until it is restarted", fault.OnProject("restart"))
	case length > control.MaxPath():
		return api.Fail.Check(id, "the control socket's path has %d bytes, and this system allows %d", length, control.MaxPath()).
			WithDetail(p.Socket).WithAdvice("give TMPDIR, or the home, a shorter path")
	case !strings.HasPrefix(p.Socket, p.Home.State("")):
		return api.Warn.Check(id, "inside the home the control socket's path would be over %d bytes, so it is %s",
			control.MaxInHomePath, p.Socket).
			WithAdvice("if that directory is cleaned, openalice cannot reach the Runtime; move the home to a shorter path")
	default:
		return api.Pass.Check(id, "the control socket's path has %d of %d bytes", length, control.MaxInHomePath)
	}
}

func (p Project) logLayout() api.Check {
	const id = "runtime.logs"
	files, err := logs.Files(p.Home.Dir)
	switch owner := p.Status.Owner; {
	case err != nil:
		return api.Fail.Because(id, err)
	case len(files) == 0 && owner != nil && owner.Mode == api.ModeDetached:
		return api.Warn.Check(id, "the Runtime runs in the background, and %s does not exist", logs.Path(p.Home.Dir)).
			WithAdvice("it was started with --log, or the file was removed", fault.OnProject("restart"))
	default:
		return api.Pass.Check(id, "log files that are safe to read: %d", len(files))
	}
}

func (p Project) logSize() api.Check {
	const id, large = "runtime.log-size", 100 << 20
	files, err := logs.Files(p.Home.Dir)
	if err != nil {
		return api.Unverified.Check(id, "the log files cannot be listed")
	}
	var total, largest uint64
	name := ""
	for _, file := range files {
		total += uint64(file.Size)
		if uint64(file.Size) > largest {
			largest, name = uint64(file.Size), file.Name
		}
	}
	if largest > large {
		return api.Warn.Check(id, "%s has grown to %s", name, format.Size(int64(largest))).
			WithAdvice("restart the project to rotate the log, and then delete the rotated file")
	}
	return api.Pass.Check(id, "the logs take %s", format.Size(int64(total)))
}
