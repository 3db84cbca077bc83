package workbench

import (
	"cmp"
	"context"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/op"
	"alicectl/origin/transfer"
	"alicectl/origin/workbench/canvas"
	"alicectl/probe/format"
)

// defaultBackupDir ends with a slash, which asks for dated names.
const defaultBackupDir = "~/alicectl-backups/"

func newSecretField(label, placeholder string) *formField {
	field := newField(label, placeholder)
	field.Secret = true
	return field
}

func typedPassphrase(field *formField) transfer.Passphrase {
	passphrase := field.Text()
	return func(context.Context) (string, error) { return passphrase, nil }
}

// openBackup backs a project up as it runs. The workbench writes no file that is not encrypted.
func (u *ui) openBackup(s subject) {
	target := attended(s.target)
	output, recipient := newField("To", defaultBackupDir), newField("Recipient", "an age public key, in place of a passphrase")
	passphrase, again := newSecretField("Passphrase", ""), newSecretField("Again", "")
	f := &form{
		title: "Back up " + target.Name(), verb: "back up", fields: []*formField{output, passphrase, again, recipient},
		intro: "Give a file on this computer, or a directory for a dated name. The project goes on trading.",
	}
	f.submit = func() {
		request := transfer.BackupRequest{Output: cmp.Or(output.trimmed(), defaultBackupDir)}
		switch key := recipient.trimmed(); {
		case (key == "") == (passphrase.Text() == ""):
			u.notify(canvas.Warn, "A backup holds keys, so give either a passphrase or a recipient")
		case passphrase.Text() != again.Text():
			u.notify(canvas.Warn, "The two passphrases differ")
			passphrase.Set("")
			again.Set("")
		case key != "":
			request.Encryption.Recipients = []string{key}
			u.backUp(target, request, f)
			return
		default:
			request.Encryption.Passphrase = typedPassphrase(passphrase)
			u.backUp(target, request, f)
			return
		}
		f.reopen(u)
	}
	u.openDialog(f)
}

func (u *ui) backUp(target origin.Target, request transfer.BackupRequest, from *form) {
	var done transfer.BackupResult
	u.runTask(task{
		title: "Backing up " + target.Name(), target: target, onEsc: interrupt, back: func() { from.reopen(u) },
		work: func(ctx context.Context, watch api.Watcher) (string, error) {
			result, err := op.Run(ctx, u.Runner, op.Backup{Params: request}, op.Request{Target: target, Watch: watch})
			done = result.Value
			return "", err
		},
		showResult: func(notices []string) {
			outcome := "Wrote " + done.File + ", which holds " + format.Files(done.Scan.Files, done.Scan.Bytes)
			u.showOutcome("Backed up "+target.Name(), outcome, notices)
		},
	})
}

// archiveFields name a backup's file, and what opens it.
type archiveFields struct{ file, passphrase, identity *formField }

func newArchiveFields() archiveFields {
	a := archiveFields{
		file: newField("Backup", "a file on this computer"), passphrase: newSecretField("Passphrase", ""),
		identity: newField("Identity", "the file of an age secret key, if it has one"),
	}
	a.file.required = true
	return a
}

func (a archiveFields) stored() transfer.Stored {
	key := transfer.Decryption{IdentityFile: a.identity.trimmed(), Passphrase: typedPassphrase(a.passphrase)}
	return transfer.Stored{File: a.file.trimmed(), Key: key}
}

// openRestore makes a new project on the subject's machine.
func (u *ui) openRestore(s subject) {
	machine, archive := s.target.Machine.Attended(), newArchiveFields()
	key, home := newProjectFields()
	f := &form{
		title: "Restore on " + machine.Name(), verb: "restore", fields: []*formField{archive.file, key, home, archive.passphrase, archive.identity},
		intro: "This makes a new project. Nothing is overwritten or started.",
	}
	f.submit = func() {
		name := key.trimmed()
		request := transfer.RestoreRequest{
			Stored: archive.stored(), Destination: api.Destination{Key: name, Home: cmp.Or(home.trimmed(), origin.UsualHome(name))},
		}
		u.restore(origin.Target{Machine: machine, Selection: api.Selection{Project: name}}, request, f)
	}
	u.openDialog(f)
}

func (u *ui) restore(target origin.Target, request transfer.RestoreRequest, from *form) {
	var done api.TransferResult
	u.runTask(task{
		title: "Restoring " + target.Name(), target: target, onEsc: interrupt, back: func() { from.reopen(u) },
		changes: []origin.Machine{target.Machine},
		work: func(ctx context.Context, watch api.Watcher) (string, error) {
			result, err := op.Run(ctx, u.Runner, op.Restore{Params: request}, op.Request{Target: target, Watch: watch})
			done = result.Value
			return "", err
		},
		showResult: func(notices []string) {
			outcome := "Restored " + transfer.Verified(done) + " in " + done.Receipt.DestinationHome + ", as they were at " + done.Contents.CreatedAt
			u.showOutcome("Restored "+target.Name(), outcome, notices)
		},
	})
}
