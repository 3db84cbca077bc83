package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/journal"
	"alicectl/agent/lifecycle"
	"alicectl/agent/provider"
	"alicectl/agent/transfer"
	"alicectl/registry"
)

// entriesPerEvent keeps an event far below the protocol's limit.
const entriesPerEvent = 1000

// serveTransfers serves what ends with its link, unlike other changes: the next attempt takes it up.
func (a *Agent) serveTransfers() {
	api.HandleStream(&a.server, api.MethodLane, transfer.JoinLane)
	api.Handle(&a.server, api.MethodScanHome, a.scanHome)
	api.Handle(&a.server, api.MethodSend, a.send)
	api.Handle(&a.server, api.MethodBackup, a.backup)
	api.Handle(&a.server, api.MethodInspectDestination, func(ctx context.Context, to api.Destination, _ api.Watcher) (api.DestinationReport, error) {
		return transfer.Receiver{Registry: a.registry, Destination: to}.Inspect(ctx)
	})
	api.Handle(&a.server, api.MethodReceive, a.receiving("project transfer", transfer.Receiver.Receive))
	api.Handle(&a.server, api.MethodRestore, a.receiving("project restore", func(r transfer.Receiver, ctx context.Context, pipe io.ReadWriter, _ string) (api.TransferResult, error) {
		return r.Restore(ctx, pipe)
	}))
	api.Handle(&a.server, api.MethodVerifyBackup, func(ctx context.Context, _ api.None, watch api.Watcher) (contents api.Contents, err error) {
		err = transfer.Piped(ctx, watch, func(pipe *api.Striped) (err error) {
			contents, err = transfer.Verify(ctx, pipe, watch)
			return err
		})
		return contents, err
	})
}

// recorded lists an attempt in the history. Each has an id of its own, so none is answered from there.
func (a *Agent) recorded(ctx context.Context, operation api.Operation, subject api.Subject, watch api.Watcher, do func() (outcome string, err error)) error {
	var outcome string
	_, err := a.journal.Once(ctx, journal.Task{
		Request: api.Request{Method: subject.Action, Operation: &operation}, Subject: subject,
		Do: func() (_ json.RawMessage, err error) {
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
	source := transfer.Source{Packing: params.Packing, Checksums: &a.checksums, Environ: provider.WithSettingPath(runtime.Environ(), launch.Path.Value)}
	if source.Home, err = runtime.Home(); err != nil {
		return source, nil, err
	}
	if _, err := os.Stat(source.Home.Dir); err != nil {
		return source, nil, fault.Errorf(fault.CodeHomeMissing, "project %s has no home yet: %w", launch.Key.Value, err)
	}
	source.EnvLeftBehind = runtime.VariableNames(ctx)
	source.Project = api.SourceProject{ProjectID: launch.ID, Key: launch.Key.Value, DisplayName: launch.DisplayName, Home: source.Home.Dir}
	source.Project.Product, err = registry.ReadProduct(source.Home.Dir)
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
	if params.ListEntries {
		for entries := range slices.Chunk(pack.Entries(), entriesPerEvent) {
			watch.Send(api.Event{Kind: api.EventTransfer, Transfer: &api.TransferEvent{Entries: entries}})
		}
	}
	survey := pack.HomeScan
	survey.ForeignServices = runtime.ForeignServices()
	switch status := runtime.Observe(ctx, 0).Status; {
	case status.Class == api.ClassAbsent:
	case status.Surface() == api.SurfaceCLI:
		survey.Running = true
	default:
		survey.Blockers = append(survey.Blockers, fault.Errorf(fault.CodeOwned, "the home of project %s is in use (%s), and not by a Runtime that can be stopped from here", source.Project.Key, status.Class).
			Try(fault.OnProject("status")))
	}
	return survey, a.readRetirement(ctx, params.Selection, &survey)
}

func (a *Agent) send(ctx context.Context, params api.SendParams, watch api.Watcher) (sent api.Sent, err error) {
	source, runtime, err := a.source(ctx, params.ScanParams, watch)
	if err != nil {
		return sent, err
	}
	send := func(pipe *api.Striped) error {
		pack, err := source.Scan(ctx)
		if err != nil {
			return err
		}
		// Another transfer may have had its turn since the plan.
		if err := cmp.Or(pack.Expect(params.Digest), a.readRetirement(ctx, params.Selection, &pack.HomeScan)); err != nil {
			return err
		}
		if blocker := pack.HomeScan.SecondCopy(params.TransferID); blocker != nil && !params.Repeat {
			return blocker
		}
		err = pack.Send(ctx, pipe, func() (err error) {
			if params.Retire {
				err = a.retire(context.WithoutCancel(ctx), source.Project, params.TransferID, watch)
				sent.Retired = err == nil
			}
			return err
		})
		if sent.Retired {
			a.concludeRetirement(source.Project, err, watch)
		}
		return err
	}
	err = a.recorded(ctx, params.Operation, a.subject(ctx, params.Selection, "project transfer to "+params.To), watch, func() (string, error) {
		err := transfer.Piped(ctx, watch, func(pipe *api.Striped) error {
			return runtime.WhileStopped(ctx, "it cannot be transferred", func(home.Home) error { return send(pipe) })
		})
		return either(sent.Retired, "sent, and retired", "sent"), err
	})
	return sent, err
}

func (a *Agent) receiving(action string, receive func(transfer.Receiver, context.Context, io.ReadWriter, string) (api.TransferResult, error)) api.Handler[api.ReceiveParams, api.TransferResult] {
	return func(ctx context.Context, params api.ReceiveParams, watch api.Watcher) (arrival api.TransferResult, err error) {
		dir, _ := a.registry.Path(params.Destination.Home)
		err = a.recorded(ctx, params.Operation, api.Subject{Action: action, Project: params.Destination.Key, Home: dir}, watch, func() (string, error) {
			err := transfer.Piped(ctx, watch, func(pipe *api.Striped) (err error) {
				arrival, err = receive(transfer.Receiver{Registry: a.registry, Destination: params.Destination, Watch: watch}, ctx, pipe, params.TransferID)
				return err
			})
			return fmt.Sprintf("%d files arrived", arrival.Receipt.Files), err
		})
		if moved := a.machine.Environ.Get("AQ_LAUNCHER_ROOT"); err == nil && moved != "" {
			watch.Notice(fault.Advice{Hint: "unset it before you start the new project"}, "AQ_LAUNCHER_ROOT would make it use the Workspaces in %s, and not its own", moved)
		}
		return arrival, err
	}
}

func (a *Agent) backup(ctx context.Context, params api.BackupParams, watch api.Watcher) (done api.BackedUp, err error) {
	params.Packing.Backup = true
	source, runtime, err := a.source(ctx, params.ScanParams, watch)
	if err != nil {
		return done, err
	}
	archive := func(pipe *api.Striped) error {
		pack, err := source.Scan(ctx)
		if err != nil {
			return err
		}
		if err := api.Blocked(pack.HomeScan.Blockers); err != nil {
			return err
		}
		done.Scan = pack.HomeScan
		done.SHA256, err = pack.Archive(ctx, pipe, watch)
		return cmp.Or(err, pipe.CloseWrite())
	}
	hold := func(pipe *api.Striped) error {
		if !params.StopSource || runtime.Observe(ctx, 0).Status.Class == api.ClassAbsent {
			return runtime.WhileStopped(ctx, "it cannot be backed up", func(home.Home) error { return archive(pipe) })
		}
		restart, err := runtime.Pause(ctx, func() error { return archive(pipe) })
		switch done.Restarted = restart == nil; {
		case restart != nil && err != nil:
			return fault.Wrap(restart, "the backup failed (%v)", err)
		case restart != nil:
			done.RestartError = fault.AsError(restart)
		}
		return err
	}
	err = a.recorded(ctx, params.Operation, a.subject(ctx, params.Selection, "project backup"+flagIf(params.StopSource, "--stop-source")), watch, func() (string, error) {
		err := transfer.Piped(ctx, watch, hold)
		return "backed up" + either(done.RestartError != nil, ", and not started again", ""), err
	})
	return done, err
}
