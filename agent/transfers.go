package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/backuplog"
	"alicectl/agent/journal"
	"alicectl/agent/lifecycle"
	"alicectl/agent/provider"
	"alicectl/agent/release"
	"alicectl/agent/transfer"
	"alicectl/probe/health"
	"alicectl/registry"
)

// entriesPerEvent keeps an event far below the protocol's limit.
const entriesPerEvent = 1000

// serveTransfers serves requests that end with their link, unlike other changes. The next attempt resumes them.
func (a *Agent) serveTransfers() {
	api.HandleStream(&a.server, api.MethodLane, joinLane)
	api.Handle(&a.server, api.MethodScanHome, a.scanHome)
	api.Handle(&a.server, api.MethodSend, a.send)
	api.Handle(&a.server, api.MethodInspectDestination, a.inspectDestination)
	api.Handle(&a.server, api.MethodInspectMove, a.inspectMove)
	api.Handle(&a.server, api.MethodReceive, a.receiving("project transfer", receiveTransfer))
	api.Handle(&a.server, api.MethodPlanBackup, a.planBackup)
	api.Handle(&a.server, api.MethodRecordBackup, a.recordBackup)
	api.Handle(&a.server, api.MethodBackup, a.backup)
	api.Handle(&a.server, api.MethodRestore, a.receiving("project restore", restore))
	api.Handle(&a.server, api.MethodVerifyBackup, verifyBackup)
}

// laneGCPercent is below Go's 100, since several agents carry one stream, and the buffers that each has outgrown add up.
const laneGCPercent = 40

func joinLane(ctx context.Context, params api.LaneParams) (api.Duplex, error) {
	debug.SetGCPercent(laneGCPercent)
	return transfer.JoinLane(ctx, params)
}

// recorded lists an attempt in the history. Each attempt has an id of its own, so none is answered from the journal.
func (a *Agent) recorded(ctx context.Context, operation api.Operation, subject api.Subject, watch api.Watcher,
	do func() (outcome string, err error),
) error {
	var outcome string
	_, err := a.journal.Once(ctx, journal.Task{
		Request: api.Request{Method: subject.Action, Operation: &operation}, Subject: subject,
		Do: func(api.Watcher) (_ json.RawMessage, err error) {
			outcome, err = do()
			return nil, err
		},
		Outcome: func(json.RawMessage) string { return outcome },
	}, watch)
	return err
}

// source finds the selected project's home, and its Runtime.
func (a *Agent) source(ctx context.Context, params api.ScanParams, watch api.Watcher) (transfer.Source, *lifecycle.Runtime, error) {
	launch, err := a.resolve(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return transfer.Source{}, nil, err
	}
	runtime := a.machine.Runtime(ctx, launch, watch)
	source := transfer.Source{Packing: params.Packing, Machine: params.Machine, Platform: release.Platform(), WithPacks: params.WithPacks}
	source.Environ = runtime.Environ()
	source.Home, err = runtime.Home()
	if params.Packing.Backup {
		source.Home, source.Environ, err = runtime.HomeToBackUp(ctx)
		source.ExcludeSetting = strings.FieldsFunc(launch.BackupExclude.Value, func(r rune) bool { return r == ':' })
	}
	if err != nil {
		return source, nil, err
	}
	source.Environ = provider.WithSettingPath(source.Environ, launch.Path.Value)
	if _, err := os.Stat(source.Home.Dir); err != nil {
		return source, nil, fault.Errorf(fault.CodeHomeMissing, "project %s has no home yet: %w", launch.Key.Value, err)
	}
	source.EnvLeftBehind = runtime.VariableNames(ctx)
	if params.Packing.Backup {
		source.HoldSettings(launch)
	} else {
		source.TakeSettings(launch)
	}
	source.Inheritance = runtime.Inheritance(ctx)
	source.Project = api.SourceProject{ProjectID: launch.ID, Key: launch.Key.Value, DisplayName: launch.DisplayName, Home: source.Home.Dir}
	source.Project.Product, err = registry.ReadProduct(source.Home.Dir)
	if params.Packing.Backup {
		err = nil // a damaged home is worth keeping too
	}
	return source, runtime, err
}

func (a *Agent) scanHome(ctx context.Context, params api.ScanParams, watch api.Watcher) (api.HomeScan, error) {
	source, runtime, err := a.source(ctx, params, watch)
	if err != nil {
		return api.HomeScan{}, err
	}
	watch.Stage("reading the home of project %s", source.Project.Key)
	pack, err := source.Scan(ctx)
	if err != nil {
		return api.HomeScan{}, err
	}
	if err := sendLists(ctx, pack, params, watch); err != nil {
		return api.HomeScan{}, err
	}
	scan := pack.HomeScan
	if err := runtime.Desired().Read("").RoleErr; err != nil {
		scan.Blockers = append(scan.Blockers, fault.AsError(err))
	}
	var blocker *fault.Error
	if scan.ForeignServices, blocker = runtime.ForeignServices(); blocker != nil && !scan.Stays && scan.Credentials.Broker.Count > 0 {
		scan.Blockers = append(scan.Blockers, blocker)
	}
	schedule, damaged := backuplog.Of(a.machine.StateDir, source.Project.ProjectID).Schedule()
	scan.Scheduled = schedule != nil || damaged != nil
	status := runtime.Observe(ctx, 0).Status
	scan.Needs, scan.Service = runtime.Needs(status), runtime.HasService()
	if scan.Running, blocker = stoppable(status, source.Project.Key); blocker != nil {
		scan.Blockers = append(scan.Blockers, blocker)
	}
	err = a.readRetirement(ctx, params.Selection, &scan)
	return scan, err
}

// sendLists sends in events what may be too long for a result.
func sendLists(ctx context.Context, pack *transfer.Pack, params api.ScanParams, watch api.Watcher) error {
	if params.ListExcluded {
		for paths := range slices.Chunk(pack.Excluded, entriesPerEvent) {
			watch.Send(api.Event{Kind: api.EventTransfer, Transfer: &api.TransferEvent{Excluded: paths}})
		}
	}
	if !params.ListEntries {
		return nil
	}
	all, err := pack.Entries(ctx)
	for entries := range slices.Chunk(all, entriesPerEvent) {
		watch.Send(api.Event{Kind: api.EventTransfer, Transfer: &api.TransferEvent{Entries: entries}})
	}
	if len(pack.HomeScan.Blockers) > 0 {
		return nil // they say why the home cannot be read
	}
	return err
}

// stoppable reports whether a Runtime is active that could be stopped. Any other is a blocker.
func stoppable(status api.Status, key string) (running bool, blocker *fault.Error) {
	if status.Class == api.ClassAbsent || status.Surface() == api.SurfaceCLI {
		return status.Class != api.ClassAbsent, nil
	}
	return false, fault.Errorf(fault.CodeOwned, "the home of project %s is in use (%s), and not by a Runtime that can be stopped from here",
		key, health.State(status.Class).Word()).
		Try(fault.OnProject("status"))
}

func (a *Agent) inspectDestination(ctx context.Context, to api.Destination, _ api.Watcher) (api.DestinationReport, error) {
	return transfer.Receiver{Registry: a.registry, Destination: to}.Inspect(ctx)
}

// receiveFunc makes a project from what a pipe brings.
type receiveFunc func(ctx context.Context, r transfer.Receiver, pipe io.ReadWriter, transferID string) (api.TransferResult, error)

func receiveTransfer(ctx context.Context, r transfer.Receiver, pipe io.ReadWriter, transferID string) (api.TransferResult, error) {
	return r.Receive(ctx, pipe, transferID)
}

func (a *Agent) receiving(action string, receive receiveFunc) api.Handler[api.ReceiveParams, api.TransferResult] {
	return func(ctx context.Context, params api.ReceiveParams, watch api.Watcher) (api.TransferResult, error) {
		return a.arrive(ctx, action, params, watch, func(receiver transfer.Receiver) (result api.TransferResult, outcome string, err error) {
			err = transfer.Piped(ctx, watch, func(pipe *api.Striped) (err error) {
				result, err = receive(ctx, receiver, pipe, params.TransferID)
				return err
			})
			return result, fmt.Sprintf("%d files arrived", result.Receipt.Files), err
		})
	}
}

// arrive has receive make a new project, and lists that in the history.
func (a *Agent) arrive(ctx context.Context, action string, params api.ReceiveParams, watch api.Watcher,
	receive func(transfer.Receiver) (result api.TransferResult, outcome string, err error),
) (result api.TransferResult, err error) {
	dir, _ := a.registry.Path(params.Destination.Home) // the receiver reports a bad one
	subject := api.Subject{Action: action, Project: params.Destination.Key, Home: dir}
	err = a.recorded(ctx, params.Operation, subject, watch, func() (outcome string, err error) {
		result, outcome, err = receive(a.receiver(params, watch))
		return outcome, err
	})
	if err != nil {
		return result, err
	}
	a.beginHistory(context.WithoutCancel(ctx), result)
	if moved := a.machine.Environ.Get("AQ_LAUNCHER_ROOT"); moved != "" {
		watch.Notice(fault.Advice{Hint: "unset it before you start the new project"},
			"AQ_LAUNCHER_ROOT would make the new project use the Workspaces in %s, and not its own", moved)
	}
	return result, nil
}

// beginHistory keeps the crashes and stops in a copied log out of the new project's history.
func (a *Agent) beginHistory(ctx context.Context, arrived api.TransferResult) {
	publishedAt, _ := time.Parse(time.RFC3339, arrived.Receipt.PublishedAt) // without it, nothing is changed
	if runtime, err := a.runtime(ctx, arrived.Project.Selection(), api.Overrides{}, nil); err == nil {
		runtime.BeginHistory(ctx, publishedAt)
		if arrived.KeptAside != "" {
			forgetAncestor(runtime, arrived)
		}
	}
}
