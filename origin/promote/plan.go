package promote

import (
	"context"
	"fmt"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe/health"
)

// maxCopies bounds the homes that one promotion follows.
const maxCopies = 64

// Found is a copy that has answered.
type Found struct {
	Target origin.Target
	api.Copy
}

// Place is where the copy is.
func (f Found) Place() api.Place {
	return api.Place{Machine: f.Target.Machine.Key, Project: f.Key, Home: f.Home}
}

func (f Found) is(other Found) bool {
	return f.Place() == other.Place() || (f.HomeID != "" && f.HomeID == other.HomeID)
}

// Plan is what a promotion would do.
type Plan struct {
	// Project is the standby, or a promoted project that may have an original left to retire.
	// A standby's Role.Mode is the mode that it will get, which is no higher than that of any other copy.
	Project Found
	// LoweredBy says why that is below the mode that the standby was copied with, or is "".
	LoweredBy string
	// Others are the copies that are retired first. Some may be retired already.
	Others []Found
	// Doubts say why a copy may be trading out of reach. With any, the promotion needs the user's word that none is.
	Doubts []string
	// Unreached are the copies to retire once their machines answer.
	Unreached []api.Place
}

// search finds every copy that could trade beside a project. It follows the roles from home to home,
// and also looks through the fleet for projects with the same accounts.
type search struct {
	origin   *origin.Origin
	watch    api.Watcher
	readings []origin.Reading
	plan     Plan
	queue    []api.Place
	visited  []api.Place
	// trailEnds says that a retired copy does not know where its accounts went.
	trailEnds bool
}

func inspect(ctx context.Context, o *origin.Origin, target origin.Target, idle *api.Idle, watch api.Watcher) (Found, error) {
	params := api.InspectCopyParams{Selection: target.Selection, AwaitIdle: idle}
	var wait time.Duration
	if idle != nil {
		wait = idle.Limit()
	}
	answer, err := origin.Ask(ctx, o, target.Machine, api.MethodInspectCopy, params, wait, watch)
	if err == nil {
		o.RememberMode(target.Machine, answer.Home, answer.Mode)
	}
	return Found{Target: target, Copy: answer}, err
}

// NewPlan changes nothing. It fails if another copy has records that the standby lacks.
func NewPlan(ctx context.Context, o *origin.Origin, target origin.Target, watch api.Watcher) (Plan, error) {
	project, err := inspect(ctx, o, target, nil, watch)
	if err != nil {
		return Plan{}, err
	}
	s := search{origin: o, watch: watch, plan: Plan{Project: project}, queue: slices.Clone(project.Role.Unretired)}
	switch role := project.Role; {
	case role.Retired != nil:
		return s.plan, fault.Errorf(fault.CodeRetired, "project %s is not a standby: it is %s", project.Key, role.Text()).
			WithHint("to bring its accounts back, transfer the copy that is in use")
	case role.Standby != nil:
		s.queue = append(s.queue, role.Standby.From)
	case len(s.queue) == 0:
		return s.plan, nil
	}
	if err := s.run(ctx); err != nil {
		return s.plan, err
	}
	for _, other := range s.plan.Others {
		if !s.plan.compares(other) {
			continue
		}
		if newer := other.Records.NewerThan(project.Records, project.Role.Standby.CopiedAt); newer != "" {
			return s.plan, s.plan.errNewer(other, "it has "+newer)
		}
	}
	return s.plan, nil
}

func (s *search) run(ctx context.Context) error {
	s.watch.Stage("looking for the copy that trades")
	machines, err := s.origin.Fleet(ctx, "")
	if err != nil {
		return err
	}
	s.readings, err = s.origin.ReadFleet(ctx, origin.Urgent(machines), 0, nil)
	if err != nil {
		return err
	}
	s.followQueue(ctx)
	if s.plan.Project.Role.Standby != nil {
		s.queueRivals()
		s.followQueue(ctx)
	}
	for _, reading := range s.readings {
		if s.trailEnds && reading.Issue != nil {
			s.doubt("the accounts may have moved to %s, which does not answer", reading.Machine.Selector())
		}
	}
	return ctx.Err()
}

func (s *search) doubt(format string, args ...any) {
	s.plan.Doubts = append(s.plan.Doubts, fmt.Sprintf(format, args...))
}

func (s *search) followQueue(ctx context.Context) {
	for len(s.queue) > 0 {
		place := s.queue[0]
		s.queue = s.queue[1:]
		if slices.Contains(s.visited, place) {
			continue
		}
		if len(s.visited) == maxCopies {
			s.doubt("there are over %d copies, and the rest were not examined", maxCopies)
			s.queue = nil
			return
		}
		s.visited = append(s.visited, place)
		s.visit(ctx, place)
	}
}

// queueRivals adds the projects that trade on the standby's accounts, however they came by them.
// One that is held to a lower mode is left alone, unless it was promoted: it may be there only to watch.
func (s *search) queueRivals() {
	project := s.plan.Project
	var host string
	for _, reading := range s.readings {
		if reading.Machine.Key == project.Target.Machine.Key {
			host = reading.Inventory.Hello.Host
		}
	}
	for _, reading := range s.readings {
		sameHost := reading.Machine.Key == project.Target.Machine.Key || (host != "" && host == reading.Inventory.Hello.Host)
		for _, row := range reading.Inventory.Projects {
			trading := row.Status.Trading
			if trading == nil || !trading.Role.MayTrade() || !tradeOnOneAccount(project.Accounts, trading.Accounts, sameHost) {
				continue
			}
			if trading.Mode.Above(api.TradingReadonly) || len(trading.Role.Unretired) > 0 {
				s.queue = append(s.queue, api.Place{Machine: reading.Machine.Key, Project: row.Project.Key, Home: row.Project.Home})
			}
		}
	}
}

// tradeOnOneAccount is true only if that is certain. On two hosts, one IBKR id may stand for two accounts.
func tradeOnOneAccount(ours, theirs []api.TradingAccount, sameHost bool) bool {
	return slices.ContainsFunc(ours, func(a api.TradingAccount) bool {
		return slices.ContainsFunc(theirs, func(b api.TradingAccount) bool {
			numbered := a.NumberHash != "" && b.NumberHash != ""
			certain := sameHost || (numbered && a.NumberHash == b.NumberHash) || (!numbered && !a.LocalGateway && !b.LocalGateway)
			return a.ID == b.ID && a.Enabled && b.Enabled && certain
		})
	})
}

// machineOf finds a place's machine by its key or, if this computer has no such key, by the home and its accounts.
func (s *search) machineOf(place api.Place) (origin.Reading, bool) {
	for _, reading := range s.readings {
		if reading.Machine.Key == place.Machine {
			return reading, true
		}
	}
	project := s.plan.Project
	for _, reading := range s.readings {
		if row, listed := reading.CopyAt(place, project.Accounts, project.HomeID); listed && row.Status.Trading.Role.Standby == nil {
			return reading, true
		}
	}
	return origin.Reading{}, false
}

func (s *search) reach(ctx context.Context, place api.Place) (Found, error) {
	reading, known := s.machineOf(place)
	if !known {
		return Found{}, errNoMachine(place)
	}
	if reading.Connection == health.Offline && reading.Issue != nil {
		return Found{}, reading.Issue
	}
	machine, err := s.origin.MachineByKey(ctx, reading.Machine.Key) // unlike the fleet's, this one may ask for a passphrase
	if err != nil {
		return Found{}, err
	}
	return inspect(ctx, s.origin, origin.Target{Machine: machine, Selection: api.Selection{Home: place.Home, Exact: true}}, nil, nil)
}

func errNoMachine(place api.Place) error {
	if place.Machine == "" {
		return fault.Errorf(fault.CodeUsage, "no machine that answers has it")
	}
	return fault.Errorf(api.CodeOriginalUnreached, "this computer has no machine %s", place.Machine)
}

func (s *search) visit(ctx context.Context, place api.Place) {
	project := s.plan.Project
	found, err := s.reach(ctx, place)
	switch {
	case err != nil:
		s.doubt("%s cannot be examined: %v", place, err)
		s.plan.lower(s.origin.KnownMode(place), "%s was last seen in %s", place)
		// A promoted project forgets an original whose machine the user has removed.
		removed := project.Role.Standby == nil && fault.CodeOf(err) == api.CodeOriginalUnreached
		if fault.CodeOf(err) != fault.CodeHomeMissing && !removed {
			s.plan.Unreached = append(s.plan.Unreached, place)
		}
	case found.is(project):
		// That is no proof that the original is gone: every computer calls itself local.
		s.doubt("the copy that traded was %s, in %s, where this one is now", place, place.Home)
	case slices.ContainsFunc(s.plan.Others, found.is):
	case !api.ShareAccount(found.Accounts, project.Accounts):
		s.doubt("%s has none of this copy's broker accounts, so the copy that trades was not found", place)
	default:
		s.plan.Others = append(s.plan.Others, found)
		s.plan.lower(found.Mode, causeSetTo, found.Place())
		s.queue = append(s.queue, found.Role.Unretired...)
		s.followRole(found.Role)
	}
}

func (s *search) followRole(role api.Role) {
	switch {
	case s.plan.retiredForProject(role):
	case role.Successor() != api.Place{}:
		s.queue = append(s.queue, role.Successor())
	case role.Retired != nil:
		s.trailEnds = true
	}
	if role.Standby != nil {
		s.queue = append(s.queue, role.Standby.From)
	}
}

const causeSetTo = "%s has been set to %s"

// lower keeps the standby from getting a higher mode than another copy has. cause is a format for that copy and its mode.
// A project that is active already keeps its mode: the user may have braked its original because both were trading.
func (p *Plan) lower(mode api.TradingMode, cause string, other api.Place) {
	if role := &p.Project.Role; role.Standby != nil && role.Mode.Above(mode) {
		role.Mode, p.LoweredBy = mode, fmt.Sprintf(cause, other, mode)
	}
}

// retiredForProject recognises the work of an earlier attempt at this promotion.
func (p Plan) retiredForProject(role api.Role) bool {
	standby := p.Project.Role.Standby
	if standby == nil {
		return role.Successor() == p.Project.Place()
	}
	return role.Retired != nil && role.Retired.StandbyID == standby.ID
}

// compares reports whether the standby must be as new as another copy: the one that traded last.
func (p Plan) compares(other Found) bool {
	return p.Project.Role.Standby != nil && other.Role.Standby == nil && other.Role.Successor() == api.Place{}
}

// errNewer refuses the promotion, with the commands that move the newer copy instead.
func (p Plan) errNewer(other Found, cause string) error {
	from, to := other.Target.Machine.Selector(), p.Project.Target.Machine.Selector()
	var next []fault.Action
	if !other.Registered {
		next = append(next, fault.Command("--machine", from, "create", "alice-project", "--name", other.Key, "--home", other.Home))
	}
	if other.Role.Retired != nil {
		next = append(next, fault.Command("--machine", from, "--project", other.Key, "config", "unset", "retired"))
	}
	key := p.Project.Key[:min(len(p.Project.Key), maxKey-len(newSuffix))] + newSuffix
	next = append(next, fault.Command("project", "transfer", "--from-machine", from, "--from", other.Key,
		"--to-machine", to, "--to-project", key, "--to-home", p.Project.Home+newSuffix, "--stop-source"))
	return fault.Errorf(api.CodeOriginalNewer, "%s is ahead of this standby, which was not promoted: %s", other.Place(), cause).
		WithHint("a promotion would lose that; a transfer to a new home loses nothing").Try(next...)
}

// A suggested project's key and home end in newSuffix. maxKey is the longest key.
const (
	newSuffix = "-new"
	maxKey    = 32
)
