package origin

import (
	"context"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe/health"
	"alicectl/transport"
)

const (
	// doctorSlack covers a login shell and Node, which a check may have to ask.
	doctorSlack   = 15 * time.Second
	slowRoundTrip = time.Second
	// largeSkew is more clock error than brokers accept in a signed request.
	largeSkew = 5 * time.Second
)

// Report is the diagnosis of one project and of the route to its machine.
type Report struct {
	Target Target
	// Status is nil if no agent could be asked.
	Status *api.Status
	Checks []api.Check
	// host is api.Hello.Host. Only DoctorAll asks for it.
	host string
}

// Count is the number of checks with a verdict.
func (r Report) Count(verdict api.Verdict) int {
	return len(slices.DeleteFunc(slices.Clone(r.Checks), func(check api.Check) bool { return check.Status != verdict }))
}

// The words for a whole report. All but stopped are OpenAlice's.
const (
	overallError    = "error"
	overallDegraded = "degraded"
	overallHealthy  = "healthy"
	overallStopped  = "stopped"
)

// Overall is one word for the whole report. An unverified check makes it degraded. A project of
// which nothing runs is neither that nor healthy.
func (r Report) Overall() string {
	switch {
	case r.Count(api.Fail) > 0:
		return overallError
	case r.Status != nil && r.Status.Class == api.ClassAbsent:
		return overallStopped
	case r.Count(api.Pass) < len(r.Checks):
		return overallDegraded
	default:
		return overallHealthy
	}
}

// OverallOf is the worst word of the reports. It is stopped only if every project is.
func OverallOf(reports []Report) string {
	for _, word := range []string{overallError, overallDegraded, overallHealthy} {
		if slices.ContainsFunc(reports, func(r Report) bool { return r.Overall() == word }) {
			return word
		}
	}
	return overallStopped
}

// Doctor examines the project that the selectors name. It changes nothing, and
// uploads no agent. A broken configuration or link is a finding, not an error.
func (o *Origin) Doctor(ctx context.Context, selectors Selectors, wait time.Duration, watch api.Watcher) (Report, error) {
	target, err := o.Resolve(ctx, selectors)
	if err != nil {
		target.Machine = Local()
	}
	report, err := o.examine(ctx, target, err, wait, watch)
	if !target.Machine.IsLocal() {
		report.Checks = append(report.Checks, o.examineOwnConfig(ctx)...)
	}
	if err != nil && ctx.Err() == nil && isFinding(err) {
		return report.cutShort(err), nil
	}
	return report, err
}

// DoctorTarget is Doctor for a project that has been found already.
func (o *Origin) DoctorTarget(ctx context.Context, target Target) (Report, error) {
	report, err := o.examine(ctx, target, nil, api.DefaultStatusWait, nil)
	if err != nil && ctx.Err() == nil {
		return report.cutShort(err), nil
	}
	return report, err
}

// DoctorAll examines every project of the enabled machines.
func (o *Origin) DoctorAll(ctx context.Context, machines []Machine, wait time.Duration) ([]Report, error) {
	reports, err := everyProject(ctx, o, withoutUpload(machines), wait+doctorSlack, func(ctx context.Context, target Target, err error) Report {
		report, err := o.examine(ctx, target, err, wait, nil)
		if err != nil {
			return report.cutShort(err)
		}
		report.host = o.identify(ctx, target.Machine).Host
		return report
	})
	addClashChecks(reports)
	return reports, err
}

// examine returns the checks that it could make, even with an error. unresolved is an error from finding the target.
func (o *Origin) examine(ctx context.Context, target Target, unresolved error, wait time.Duration, watch api.Watcher) (Report, error) {
	target.Machine = target.Machine.WithoutUpload()
	report := Report{Target: target, Checks: []api.Check{o.provenance()}}
	if unresolved != nil {
		return report, unresolved
	}
	var route []api.Check
	var err error
	if !target.Machine.IsLocal() {
		if route, err = o.examineRoute(ctx, target.Machine, watch); err != nil {
			return report, err
		}
	}
	params := api.DoctorParams{Selection: target.Selection, Wait: wait, HoldsDefault: target.Machine.IsLocal()}
	diagnosis, err := Ask(ctx, o, target.Machine, api.MethodDoctor, params, wait+doctorSlack, watch)
	report.Checks = slices.Concat(report.Checks, diagnosis.Checks, route)
	if err == nil {
		report.Status = &diagnosis.Status
		report.Checks = append(report.Checks, o.examineUnretired(ctx, target, diagnosis.Status)...)
	}
	return report, err
}

// examineOwnConfig checks this computer's config.json while the project is on another.
// The Default is kept here, and so is the openalice that the user types.
func (o *Origin) examineOwnConfig(ctx context.Context) []api.Check {
	const id = "origin.openalice"
	sharing, err := Ask(ctx, o, Local(), api.MethodCheckSharing, api.None{}, doctorSlack, nil)
	if err != nil {
		return []api.Check{api.Unverified.Because(id, err)}
	}
	readable := sharing.Readable
	readable.ID = id
	readable.Summary = "on this computer, " + readable.Summary
	for i, action := range readable.Next {
		readable.Next[i] = fault.Command(action.Args...) // without the other machine's selector
	}
	return []api.Check{readable, sharing.Default}
}

// isFinding reports whether err is a problem of the machine, and not a mistake in the command.
func isFinding(err error) bool {
	return !slices.Contains([]fault.Code{
		fault.CodeUsage, fault.CodeProjectName, fault.CodeProjectHome, fault.CodeMachineDisabled, fault.CodeCancelled,
	}, fault.CodeOf(err))
}

// cutShort adds a check that says why the examination ended, and one that says that the Runtime was not examined.
func (r Report) cutShort(err error) Report {
	cause := api.Fail.Because("config.supervisor", err)
	switch connection := ConnectionAfter(err); {
	case fault.CodeOf(err) == fault.CodeAgentMissing, fault.CodeOf(err) == fault.CodeUnknownMethod:
		cause = api.Fail.Because("route.agent", err).
			WithAdvice("doctor does not upload the agent; run any other command on that machine first", fault.OnMachine("version"))
	case connection == health.Incompatible:
		cause.ID = "route.agent"
	case connection != health.Online:
		cause.ID = "route.ssh"
	case cause.Hint == "":
		cause.Hint = "give --home to examine the project without the configuration"
	}
	r.Checks = append(r.Checks, cause,
		api.Unverified.Check("runtime.ownership", "the Runtime and its home were not examined, so it may or may not be running"))
	return r
}

func (o *Origin) provenance() api.Check {
	const id = "cli.provenance"
	if build := o.options.Build; build.Identity != "" {
		return api.Pass.Check(id, "%s is version %s, with content %s", o.options.Executable, build.Version, build.Identity)
	}
	return api.Warn.Check(id, "%s was built without a content identity, so a Guardian from an older build goes unnoticed",
		o.options.Executable).
		WithAdvice("build it with make")
}

func (o *Origin) examineRoute(ctx context.Context, machine Machine, watch api.Watcher) ([]api.Check, error) {
	if _, err := o.Greet(ctx, machine, watch); err != nil {
		return nil, err
	}
	// The first greeting waited for the login, so the second is the one to time.
	began := time.Now()
	contact, err := o.Greet(ctx, machine, watch)
	if err != nil {
		return nil, err
	}
	took, route, hello := time.Since(began), contact.Route, contact.Hello

	var hops []string
	for _, hop := range route.Hops {
		hops = append(hops, endpointText(hop))
	}
	ssh := api.Pass.Check("route.ssh", "logged in to %s, by %s",
		strings.Join(append(hops, endpointText(route.Endpoint)), " then "), route.Transport).WithDetail(route.Reason)
	if route.Kept {
		ssh = ssh.WithAdvice("this is a kept link; --keep 0 tries a new login")
	}

	agent := api.Pass.Check("route.agent", "the agent is version %s, for %s/%s", hello.Version, hello.OS, hello.Arch).
		WithDetail(route.AgentPath)
	if build := o.options.Build; hello.Version != build.Version || hello.Identity != build.Identity {
		agent.Status = api.Warn
		agent = agent.WithAdvice(
			"the agent is from another build of alicectl; run any other command on that machine to upload this one",
			fault.OnMachine("version"))
	}

	latency := api.Pass.Check("route.round-trip", "a request takes %s", took.Round(100*time.Microsecond))
	if took > slowRoundTrip {
		latency.Status, latency.Hint = api.Warn, "the link or the machine is overloaded"
	}

	skew := hello.Time.Sub(began.Add(took / 2))
	clock := api.Pass.Check("route.clock", "its clock differs from ours by %s, give or take %s",
		skew.Round(time.Millisecond), (took / 2).Round(time.Millisecond))
	if skew.Abs()-took/2 > largeSkew {
		clock.Status = api.Warn
		clock.Hint = "turn on time synchronisation on the machine whose clock is wrong; schedules and signed broker requests depend on it"
	}
	return []api.Check{ssh, agent, latency, clock}, nil
}

func endpointText(e transport.Endpoint) string {
	return e.User + "@" + net.JoinHostPort(e.Host, strconv.Itoa(e.Port))
}
