package transfer

import (
	"context"
	"io"
	"os"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
)

// RestoreRequest asks for a new project from a backup.
type RestoreRequest struct {
	Stored
	To          origin.Machine
	Destination api.Destination
}

// Restore checks the whole backup before it publishes the home, and overwrites nothing. The project is not started.
func Restore(ctx context.Context, o *origin.Origin, request RestoreRequest, watch api.Watcher) (received api.TransferResult, err error) {
	if request.Destination.Home, err = o.Path(request.To, request.Destination.Home); err != nil {
		return received, err
	}
	// Report a bad destination before asking for a passphrase.
	report, err := origin.Ask(ctx, o, request.To, api.MethodInspectDestination, request.Destination, 0, watch)
	if err == nil && report.Arrived == nil && len(report.Blockers) > 0 && report.Blockers[0] != nil {
		err = report.Blockers[0]
	}
	if err != nil {
		return received, err
	}
	params := api.ReceiveParams{Destination: request.Destination, Operation: NewAttempt(o)}
	if request.Repository == nil {
		received, err = sendBackup(ctx, o, request.File, request.Key, request.To, api.MethodRestore, params, watch)
	} else {
		received, err = withRepository(ctx, o, request.To, *request.Repository, func(r api.Repository) (api.TransferResult, error) {
			params := api.RestoreSnapshotParams{ReceiveParams: params, Snapshot: request.choice(r)}
			return startStream(ctx, o, request.To, api.MethodRestoreSnapshot, params, watch).finish(false)
		})
	}
	if err != nil {
		return received, withRetryHint(ctx, err, "run the same command to try again")
	}
	announceRestore(request.To, received, watch)
	return received, nil
}

func announceRestore(to origin.Machine, received api.TransferResult, watch api.Watcher) {
	contents := received.Contents
	watch.Notice(fault.Advice{Hint: "look over the Issues before you start it"},
		"schedules are rewound to %s: a scheduled Issue that has run since then will run again", contents.CreatedAt)
	if standby := received.Role.Standby; standby != nil {
		promote := fault.Command("project", "promote", to.Selector()+"/"+received.Project.Key)
		watch.Notice(fault.Advice{Hint: "a promotion retires the original, and lets this copy trade", Next: []fault.Action{promote}},
			"the copy is a standby of %s: it starts, with no broker connection", standby.From)
	}
	if len(contents.EnvLeftBehind) > 0 {
		watch.Notice(fault.Advice{}, "%s", envWarning(contents.EnvLeftBehind))
	}
	if len(contents.SettingsLeftBehind) > 0 {
		watch.Notice(fault.Advice{Hint: "set those that the copy needs with config set"},
			"these settings are not in the backup: %s", shortList(contents.SettingsLeftBehind))
	}
	for _, warning := range append(ContentWarnings(contents), arrivalWarnings(received)...) {
		watch.Notice(fault.Advice{}, "%s", warning)
	}
}

// VerifyBackup checks a backup as Restore would, on this machine, and writes nothing.
func VerifyBackup(ctx context.Context, o *origin.Origin, file string, key Decryption, watch api.Watcher) (api.Contents, error) {
	contents, err := sendBackup(ctx, o, file, key, origin.Local(), api.MethodVerifyBackup, api.None{}, watch)
	return contents, withRetryHint(ctx, err, "the backup has not been checked")
}

// sendBackup streams a backup's archive to a request. The file is decrypted here, so no key leaves this machine.
func sendBackup[Params, Result any](
	ctx context.Context, o *origin.Origin, name string, key Decryption, to origin.Machine,
	method api.Method[Params, Result], params Params, watch api.Watcher,
) (result Result, err error) {
	if name, err = o.LocalPath(name); err != nil {
		return result, err
	}
	file, err := os.Open(name)
	if err != nil {
		return result, fault.Wrap(err, "the backup cannot be read")
	}
	defer file.Close()
	archive, err := decrypt(ctx, o, file, key)
	if err != nil {
		return result, err
	}
	receiver := startStream(ctx, o, to, method, params, watch)
	var readErr error
	if receiver.pipe != nil {
		readErr = sendAll(receiver.pipe, func(io.Reader) (io.Reader, error) { return archive, nil }, receiver.done)
	}
	if result, err = receiver.finish(readErr != nil); err != nil && readErr != nil {
		err = fault.Errorf(api.CodeBackup, "the backup is damaged, or cannot be read: %w", readErr)
	}
	return result, err
}
