package transfer

import (
	"cmp"
	"context"
	"slices"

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
	// StopSource lets the transfer stop a source that is running. It is not started again.
	StopSource bool
	// KeepSource does not retire the source. A copy with its broker accounts is then a standby.
	KeepSource bool
	// ListEntries fills in the plan's entries, which may be many.
	ListEntries bool
}

func (r Request) scanParams() api.ScanParams {
	return api.ScanParams{
		Selection: r.From.Selection, Machine: r.From.Machine.Key,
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
	// Standby says that the copy will have no broker connection until it is promoted.
	Standby bool `json:"standby"`
	// Mode and TimeZone are those that the copy takes from the source, or "".
	Mode     api.TradingMode `json:"mode,omitempty"`
	TimeZone string          `json:"timeZone,omitempty"`
	// Arrived says that this same transfer has already been done, so running it only returns its receipt.
	Arrived bool `json:"arrived"`

	request  Request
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
	entries := []api.Entry{}
	both, asking := errgroup.WithContext(ctx)
	both.Go(func() (err error) {
		params := request.scanParams()
		params.ListEntries = request.ListEntries
		scan, err = origin.Ask(asking, o, request.From.Machine, api.MethodScanHome, params, scanLimit, func(event api.Event) {
			if event.Transfer == nil {
				watch.Send(event)
			} else if len(entries) < maxListedEntries {
				entries = append(entries, event.Transfer.Entries...)
			}
		})
		return err
	})
	both.Go(func() (err error) {
		report, err = origin.Ask(asking, o, request.To, api.MethodInspectDestination, request.Destination, 0, watch)
		return err
	})
	if err := both.Wait(); err != nil {
		return plan, err
	}
	plan = planFromScan(request, scan, report, transferID(ctx, o, request.To, scan, report))
	checkSameHost(ctx, o, &plan)
	plan.Portable.Entries = entries
	return plan, nil
}

// PlanAfterStop plans the same transfer again, because stopping its source has changed the source's files.
func PlanAfterStop(ctx context.Context, o *origin.Origin, before Plan, watch api.Watcher) (Plan, error) {
	request := before.request
	request.StopSource = false
	plan, err := NewPlan(ctx, o, request, watch)
	if err != nil {
		return plan, err
	}
	if plan.Mode.Above(before.Mode) {
		return plan, fault.Errorf(api.CodeSourceChanged, "the source was limited to %s while it ran, and no longer is", before.Mode).
			WithHint("set the mode that the copy should have, and run the same command again").Try(fault.OnProject("mode", string(before.Mode)))
	}
	plan.setWarnings(before.warnings) // the source's variables could be read only while it ran
	return plan, nil
}

func planFromScan(request Request, scan api.HomeScan, report api.DestinationReport, id string) Plan {
	plan := Plan{
		SchemaVersion: 1, GeneratedAt: scan.CreatedAt, TransferID: id, Source: scan.Source,
		Destination: PlannedProject{
			MachineKey: request.To.Key, ProjectID: report.ProjectID, Key: request.Destination.Key, Home: report.Home,
			DisplayName:       cmp.Or(request.Destination.DisplayName, scan.Source.DisplayName),
			RequiredFreeBytes: scan.RequiredFreeBytes(), StagedBytes: report.StagedBytes,
		},
		Excluded: scan.Excluded, ScheduledIssues: scan.ScheduledIssues, Credentials: scan.Credentials, Notes: scan.Notes,
		SourceRunning: scan.Running, RetiresSource: scan.Credentials.Broker.Count > 0 && !request.KeepSource,
		Withheld: scan.Withheld, Blockers: []*fault.Error{}, request: request, digest: scan.Digest,
	}
	if inherited := scan.Inheritance; inherited != nil {
		plan.Standby = inherited.Standby != nil && scan.Credentials.Broker.Count > 0
		plan.Mode, plan.TimeZone = inherited.Mode, inherited.TimeZone
	}
	plan.setWarnings(transferWarnings(scan))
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
	plan.Arrived = report.Arrived != nil && report.Arrived.TransferID == plan.TransferID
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
