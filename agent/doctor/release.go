package doctor

import (
	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/provider"
)

// release fails if OpenAlice's own command, which has one pointer for all projects and takes no snapshot, could spoil the data.
func (p Project) release() api.Check {
	const id = "runtime.release"
	own, theirs, update := p.Release.Current, p.Release.Theirs, p.Release.Update
	arrived := provider.Build{Version: p.Release.ArrivedWith}
	switch {
	case p.Release.Err != nil:
		return api.Fail.Because(id, p.Release.Err)
	case update != nil && p.Desired.Hold != nil:
		return api.Warn.Check(id, "the project is being moved from %s to %s", update.From.Text(), update.To.Text())
	case update.IsUnsettled():
		return api.Fail.Check(id, "a move from %s to %s was interrupted, and the data may suit neither", update.From.Text(), update.To.Text()).
			WithAdvice("do not use openalice up; up or down finishes it", fault.OnProject("up"))
	case !own.Exists():
		return api.Pass.Check(id, "the project has not run a release or a checkout of OpenAlice")
	case p.Desired.Retired():
		return api.Pass.Check(id, "the project is on %s", own.Text())
	case p.Release.Outgrown != nil:
		return api.Fail.Because(id, p.Release.Outgrown)
	case p.Release.Gone != nil && p.Release.Kept:
		return api.Fail.Check(id, "the files of %s have been removed, as by openalice update", own.Text()).
			WithAdvice("up puts them back from a spare copy, also while the project runs", fault.OnProject("up"))
	case p.Release.Gone != nil:
		return api.Fail.Because(id, p.Release.Gone)
	case own.IsOlderThan(arrived):
		return api.Fail.Check(id, "the data came from %s, and the older %s could spoil it", arrived.Text(), own.Version).
			WithAdvice("do not use openalice up until it has been updated", fault.OnProject("update", arrived.Version))
	case p.Release.Assumed && arrived.IsOlderThan(theirs):
		return api.Fail.Check(id, "the data came from %s, and openalice up would start %s on it without a snapshot", arrived.Text(), theirs.Text()).
			WithAdvice("start it with alicectl, which takes one", fault.OnProject("up"))
	case !theirs.Differs(own):
		return api.Pass.Check(id, "the project is on %s", own.Text())
	case theirs.IsOlderThan(own):
		return api.Fail.Check(id, "the data has met %s, and openalice up would start the older %s on it", own.Text(), theirs.Version).
			WithAdvice("start it only with alicectl until the machine's projects are on one release",
				fault.OnMachine("update", own.Version, "--all"), fault.OnProject("rollback"))
	default:
		return api.Fail.Check(id, "the project is on %s, and openalice up would start %s on its data without a snapshot", own.Text(), theirs.Text()).
			WithAdvice("start it only with alicectl until it has been updated", fault.OnProject("update", theirs.Version))
	}
}
