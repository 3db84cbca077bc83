package workbench

import (
	"cmp"
	"context"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/op"
	"alicectl/origin/transfer"
	"alicectl/origin/workbench/canvas"
	"alicectl/probe/format"
	"alicectl/registry/file"
)

// repositoryFields name a restic repository in a form.
type repositoryFields struct{ location, passphrase, again, variables *formField }

// newRepositoryFields asks for the passphrase twice if the repository may be made with it.
func newRepositoryFields(machine origin.Machine, mayBeNew bool) repositoryFields {
	r := repositoryFields{
		location:   newField("Repository", "a path on "+machine.Name()+", or s3:..., sftp:..."),
		passphrase: newSecretField("Passphrase", "blank for the one that a schedule has saved"),
		variables:  newField("Variables", "a file on this computer with the storage's keys"),
	}
	r.location.required = true
	if mayBeNew {
		r.again = newSecretField("Again", "")
	}
	return r
}

func (r repositoryFields) all() []*formField {
	if r.again == nil {
		return []*formField{r.location, r.passphrase, r.variables}
	}
	return []*formField{r.location, r.passphrase, r.again, r.variables}
}

// withRepository passes on the repository that f names, or else goes back to f and says why.
func (u *ui) withRepository(r repositoryFields, target origin.Target, f *form, next func(*transfer.Repository)) {
	if r.again != nil && r.again.Text() != r.passphrase.Text() {
		u.notify(canvas.Warn, "The two passphrases differ")
		r.passphrase.Set("")
		r.again.Set("")
		f.reopen(u)
		return
	}
	repository := &transfer.Repository{}
	repository.Location, repository.Passphrase = strings.TrimPrefix(r.location.trimmed(), "local:"), r.passphrase.Text()
	path := r.variables.trimmed()
	if path == "" {
		next(repository)
		return
	}
	u.runTask(task{
		title: "Reading " + path, target: target, onEsc: abandon, back: func() { f.reopen(u) },
		work: func(context.Context, api.Watcher) (_ string, err error) {
			repository.Env, err = readVariables(u.Origin, path)
			return "", err
		},
		showResult: func([]string) { next(repository) },
	})
}

func readVariables(o *origin.Origin, name string) ([]string, error) {
	path, err := o.LocalPath(name)
	if err != nil {
		return nil, err
	}
	text, err := file.Read(path, op.MaxSecretFile)
	if err != nil {
		return nil, fault.Wrap(err, "the file of variables cannot be read")
	}
	return op.RepositoryVariables(string(file.TrimBOM(text)), path)
}

func (u *ui) openRepositoryBackup(s subject) {
	target := attended(s.target)
	fields := newRepositoryFields(target.Machine, true)
	f := &form{
		title: "Back up " + s.name() + " with restic", verb: "back up", fields: fields.all(),
		intro: "The first backup makes the repository. The project goes on trading.",
	}
	f.submit = func() {
		u.withRepository(fields, target, f, func(repository *transfer.Repository) {
			var done api.RepositoryBackup
			backup := taskFor(u, op.BackupToRepository{Repository: *repository}, target, &done)
			backup.onEsc, backup.back = interrupt, func() { f.reopen(u) }
			backup.showResult = func(notices []string) {
				outcome := "Stored snapshot " + done.Snapshot + " in " + done.Repository + ", with " + format.Files(done.Scan.Files, done.Scan.Bytes)
				u.showOutcome("Backed up "+s.name(), outcome, notices)
			}
			u.runTask(backup)
		})
	}
	u.openDialog(f)
}

func newSnapshotField() *formField { return newField("Snapshot", "the latest good one") }

// openRepositoryRestore makes a new project on the subject's machine.
func (u *ui) openRepositoryRestore(s subject) {
	machine := s.target.Machine.Attended()
	fields, snapshot := newRepositoryFields(machine, false), newSnapshotField()
	from := newField("Of project", "its key, if the repository has several")
	key, home := newProjectFields()
	f := &form{
		title: "Restore on " + machine.Name() + " with restic", verb: "restore", fields: append(fields.all(), snapshot, from, key, home),
		intro: "This makes a new project. Nothing is overwritten or started.",
	}
	f.submit = func() {
		name := key.trimmed()
		target := origin.Target{Machine: machine, Selection: api.Selection{Project: name}}
		u.withRepository(fields, target, f, func(repository *transfer.Repository) {
			u.restore(target, transfer.RestoreRequest{
				Stored:      transfer.Stored{Repository: repository, Snapshot: snapshot.trimmed(), Project: from.trimmed()},
				Destination: api.Destination{Key: name, Home: cmp.Or(home.trimmed(), origin.UsualHome(name))},
			}, f)
		})
	}
	u.openDialog(f)
}
