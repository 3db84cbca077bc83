package transfer

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/mod/semver"
	"golang.org/x/sync/errgroup"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
)

// maxListedEntries bounds what a plan takes from an agent.
const maxListedEntries = 1_000_000

// Request asks for a project to be moved to a new home.
type Request struct {
	From        origin.Target
	To          origin.Machine
	Destination api.Destination

	WithoutCredentials bool
	OwnerPolicy        api.OwnerPolicy
	// StopSource lets the transfer stop a source that is running, once nearly all has been copied.
	StopSource bool
	// Start starts the project where it arrives, as it ran at the source.
	Start bool
	// TrustSource leaves switched on what the plan lists as Runnable, although the source is another machine.
	TrustSource bool
	// KeepSource does not retire the source, and starts it again if it ran. A copy with its broker accounts is then a standby.
	KeepSource bool
	// ListEntries fills in the plan's entries, and ListExcluded the paths that stay. Both may be many.
	ListEntries, ListExcluded bool

	// otherPlatform says that the source's Broker Packs do not fit the destination.
	otherPlatform bool
}

// staysOnItsSide reports whether the source is this computer, or the destination's own account, so that it gains nothing by running a program.
func (r Request) staysOnItsSide() bool {
	return r.From.Machine.IsLocal() || r.From.Machine.Key == r.To.Key
}

// move is what the destination is told of the source.
func (r Request) move(scan api.HomeScan) api.Move {
	move := api.Move{
		From:    api.Place{Machine: r.From.Machine.Key, Project: scan.Source.Key, Home: scan.Source.Home},
		Lineage: scan.Lineage, TrustAll: r.staysOnItsSide(),
	}
	if r.TrustSource && !move.TrustAll {
		move.Trusted = scan.Runnable
	}
	if r.Start || (scan.Running && !scan.Stays) {
		move.Needs = &scan.Needs
	}
	return move
}

func (r Request) scanParams() api.ScanParams {
	return api.ScanParams{
		Selection: r.From.Selection, Machine: r.From.Machine.Key, WithPacks: (r.staysOnItsSide() || r.TrustSource) && !r.otherPlatform,
		Packing: api.Packing{WithoutCredentials: r.WithoutCredentials, OwnerPolicy: r.OwnerPolicy, KeepSource: r.KeepSource},
	}
}

// Plan is what a transfer would do. Its JSON is OpenAlice's, with more fields. It holds no secret.
type Plan struct {
	SchemaVersion int               `json:"schemaVersion"`
	GeneratedAt   string            `json:"generatedAt"`
	TransferID    string            `json:"transferId"`
	ReadyToApply  bool              `json:"readyToApply"`
	Blockers      []*fault.Error    `json:"blockers"`
	Source        api.SourceProject `json:"source"`
	Destination   PlannedProject    `json:"destination"`
	Policy        struct {
		// Credentials is "include" or "omit".
		Credentials     string           `json:"credentials"`
		ScheduledIssues *api.OwnerPolicy `json:"scheduledIssues"`
	} `json:"policy"`
	Portable struct {
		Entries []api.Entry `json:"entries"`
		api.Totals
	} `json:"portable"`
	Excluded        []api.Exclusion       `json:"excluded"`
	ScheduledIssues []api.ScheduledIssue  `json:"scheduledIssues"`
	Credentials     api.CredentialSummary `json:"credentials"`
	Withheld        *api.Withheld         `json:"withheld,omitempty"`
	Notes           []string              `json:"notes"`
	// SourceRunning is a blocker unless the request has StopSource.
	SourceRunning bool `json:"sourceRunning"`
	RetiresSource bool `json:"retiresSource"`
	// SourceStays says that the source remains the copy that trades, so that it is started again if it is stopped.
	SourceStays bool `json:"sourceStays"`
	// Standby says that the copy will have no broker connection until it is promoted.
	Standby bool `json:"standby"`
	// Mode and TimeZone are those that the copy takes from the source, or "".
	Mode     api.TradingMode `json:"mode,omitempty"`
	TimeZone string          `json:"timeZone,omitempty"`
	// Arrived says that this same transfer has already been done, so running it only returns its receipt.
	Arrived bool `json:"arrived"`
	// Settings are the keys of the project's settings that travel.
	Settings []string `json:"settings"`
	// Runnable is what would make the destination run a program. SwitchedOff says that it arrives so that it does not.
	Runnable    []api.Runnable `json:"runnable"`
	SwitchedOff bool           `json:"switchedOff"`
	// MissingPacks are also the first of the Warnings.
	MissingPacks []MissingPack `json:"missingPacks"`
	// Starts says that the project is started on arrival. Service says that the source has a service, as the copy then gets.
	Starts  bool `json:"starts"`
	Service bool `json:"service"`
	// Schedule is the schedule of backups that the copy gets.
	Schedule *api.BackupSchedule `json:"schedule,omitempty"`

	request Request
	move    api.Move
	// schedule has its secrets.
	schedule *api.BackupSchedule
	digest   string
	warnings []string
}

// PlannedProject is the destination of a plan.
type PlannedProject struct {
	MachineKey        string `json:"machineKey"`
	ProjectID         string `json:"projectId"`
	Key               string `json:"key"`
	DisplayName       string `json:"displayName"`
	Home              string `json:"home"`
	RequiredFreeBytes int64  `json:"requiredFreeBytes"`
	// StagedBytes are there from an earlier attempt.
	StagedBytes int64 `json:"stagedBytes"`
	// Replaces says that the home is the project's own retired ancestor, which is kept aside.
	Replaces bool `json:"replaces"`
}

// WithStopSource is the plan as it would be had the request had StopSource.
func (p Plan) WithStopSource() Plan {
	p.request.StopSource = true
	p.Blockers = slices.DeleteFunc(slices.Clone(p.Blockers), func(blocker *fault.Error) bool {
		return blocker.Code == api.CodeSourceRunning
	})
	p.ReadyToApply = len(p.Blockers) == 0
	return p
}

// NewPlan asks both machines at once, and changes neither. Whatever prevents the transfer is listed in the plan's Blockers.
func NewPlan(ctx context.Context, o *origin.Origin, request Request, watch api.Watcher) (plan Plan, err error) {
	if request.Destination.Home, err = o.Path(request.To, request.Destination.Home); err != nil {
		return plan, err
	}
	watch = watch.Serialized()
	var scan api.HomeScan
	var report api.DestinationReport
	var listed listing
	request.otherPlatform = false // the request may be that of an earlier plan
	both, asking := errgroup.WithContext(ctx)
	both.Go(func() (err error) {
		scan, listed, err = scanSource(asking, o, request, watch)
		return err
	})
	both.Go(func() (err error) {
		report, err = origin.Ask(asking, o, request.To, api.MethodInspectDestination, request.Destination, 0, watch)
		return err
	})
	if err := both.Wait(); err != nil {
		return plan, err
	}
	tookPacks := request.scanParams().WithPacks && slices.ContainsFunc(scan.Runnable, isPack)
	if request.otherPlatform = scan.Platform != report.Platform; request.otherPlatform && tookPacks {
		if scan, listed, err = scanSource(ctx, o, request, watch); err != nil {
			return plan, err
		}
	}
	if request.otherPlatform {
		scan.Runnable = slices.DeleteFunc(scan.Runnable, isPack)
	}
	if report, err = inspectMove(ctx, o, request, scan, report, watch); err != nil {
		return plan, err
	}
	plan = planFromScan(request, scan, report, transferID(ctx, o, request.To, scan, report))
	checkSameHost(ctx, o, &plan)
	if scan.Scheduled {
		params := api.BackupScheduleParams{Selection: request.From.Selection, WithSecrets: request.Start && !request.WithoutCredentials}
		plan.addSchedule(origin.Ask(ctx, o, request.From.Machine, api.MethodBackupSchedule, params, 0, nil))
	}
	plan.Portable.Entries = listed.entries
	for i := range plan.Excluded {
		plan.Excluded[i].Paths = listed.excluded[plan.Excluded[i].Reason]
	}
	return plan, nil
}

func scanSource(ctx context.Context, o *origin.Origin, request Request, watch api.Watcher) (api.HomeScan, listing, error) {
	listed := listing{entries: []api.Entry{}, excluded: map[string][]string{}}
	params := request.scanParams()
	params.ListEntries, params.ListExcluded = request.ListEntries, request.ListExcluded
	scan, err := origin.Ask(ctx, o, request.From.Machine, api.MethodScanHome, params, scanLimit, func(event api.Event) {
		if event.Transfer == nil {
			watch.Send(event)
		} else {
			listed.add(*event.Transfer)
		}
	})
	return scan, listed, err
}

// listing gathers what a scan sends in events.
type listing struct {
	entries []api.Entry
	// excluded has paths by their reason, and count is how many.
	excluded map[string][]string
	count    int
}

func (l *listing) add(event api.TransferEvent) {
	if len(l.entries) < maxListedEntries {
		l.entries = append(l.entries, event.Entries...)
	}
	for _, stays := range event.Excluded {
		if l.count++; l.count <= maxListedEntries {
			l.excluded[stays.Note] = append(l.excluded[stays.Note], stays.Path)
		}
	}
}

// inspectMove asks the destination again, if its answer may depend on what the source has said.
func inspectMove(
	ctx context.Context, o *origin.Origin, request Request, scan api.HomeScan, first api.DestinationReport, watch api.Watcher,
) (api.DestinationReport, error) {
	move := request.move(scan)
	// Only the source has the values of its settings, so a start that they decide is checked once the transfer has begun.
	hasCommand := slices.Contains(scan.Settings, "command")
	if hasCommand && (move.TrustAll || request.TrustSource) || !hasCommand && slices.Contains(scan.Settings, "provider") {
		move.Needs = nil
	}
	if move.Needs == nil && len(first.Blockers) == 0 {
		return first, nil
	}
	move.Trusted = nil
	report, err := origin.Ask(ctx, o, request.To, api.MethodInspectMove, api.ReceiveParams{Destination: request.Destination, Move: move}, 0, watch)
	for _, blocker := range report.Blockers {
		suggestInstall(blocker, request.To, scan.Needs)
	}
	return report, err
}

// suggestInstall adds to a destination's refusal the command that gives it the source's release.
func suggestInstall(failure *fault.Error, to origin.Machine, needs api.Needs) {
	if failure == nil || failure.Code != api.CodeDestStart || !needs.Provider.IsOpenAlice() {
		return
	}
	install := []string{"install", "--machine", to.Selector()}
	if semver.IsValid("v" + needs.Version) {
		install = append(install, needs.Version)
	}
	failure.Next = []fault.Action{fault.Command(install...)}
}

// hasArrived reports whether the destination has this transfer, and the source has not gone on since.
func hasArrived(scan api.HomeScan, report api.DestinationReport, id string) bool {
	if report.Arrived == nil || report.Arrived.TransferID != id {
		return false
	}
	return scan.Successor.Home == report.Home || report.Arrived.ManifestSHA256 == scan.ManifestSHA256
}

func planFromScan(request Request, scan api.HomeScan, report api.DestinationReport, id string) Plan {
	plan := Plan{
		SchemaVersion: 1, GeneratedAt: scan.CreatedAt, TransferID: id, Source: scan.Source,
		Destination: PlannedProject{
			MachineKey: request.To.Key, ProjectID: report.ProjectID, Key: request.Destination.Key, Home: report.Home,
			DisplayName:       cmp.Or(request.Destination.DisplayName, scan.Source.DisplayName),
			RequiredFreeBytes: scan.RequiredFreeBytes(), StagedBytes: report.StagedBytes, Replaces: report.Replaces,
		},
		Excluded: scan.Excluded, ScheduledIssues: scan.ScheduledIssues, Credentials: scan.Credentials, Notes: scan.Notes,
		SourceRunning: scan.Running, RetiresSource: scan.Credentials.Broker.Count > 0 && !request.KeepSource,
		Withheld: scan.Withheld, Blockers: []*fault.Error{}, request: request, digest: scan.Digest, move: request.move(scan),
		Settings: append([]string{}, scan.Settings...), Runnable: append([]api.Runnable{}, scan.Runnable...),
		SwitchedOff: !request.staysOnItsSide() && !request.TrustSource, Starts: request.Start, Service: scan.Service,
		SourceStays: scan.Stays, warnings: transferWarnings(scan),
	}
	if inherited := scan.Inheritance; inherited != nil {
		plan.Standby = inherited.Standby != nil && scan.Credentials.Broker.Count > 0
		plan.Mode, plan.TimeZone = inherited.Mode, inherited.TimeZone
	}
	plan.Arrived = hasArrived(scan, report, id)
	plan.addMissingPacks(scan, report)
	plan.Notes = append(plan.Notes, plan.warnings...)
	plan.Portable.Totals, plan.Policy.Credentials = scan.Totals, "include"
	if request.WithoutCredentials {
		plan.Policy.Credentials = "omit"
	}
	if request.OwnerPolicy != "" {
		plan.Policy.ScheduledIssues = &request.OwnerPolicy
	}
	if scan.Running && !request.StopSource {
		plan.Blockers = append(plan.Blockers, sourceRunning(scan.Source.Key, "stop it first, or add --stop-source"))
	}
	plan.Blockers = append(plan.Blockers, scan.Blockers...)
	plan.move.Repeat = plan.Arrived
	if !plan.Arrived {
		plan.Blockers = append(plan.Blockers, report.Obstacles(scan.Totals)...)
		plan.Blockers = append(plan.Blockers, scan.SecondCopy(plan.TransferID))
	}
	plan.Blockers = slices.DeleteFunc(plan.Blockers, func(blocker *fault.Error) bool { return blocker == nil })
	plan.ReadyToApply = len(plan.Blockers) == 0
	return plan
}

func sourceRunning(key, hint string) *fault.Error {
	return fault.Errorf(api.CodeSourceRunning, "project %s is running", key).WithHint("%s", hint)
}
