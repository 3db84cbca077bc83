package cli

import (
	"context"
	"sync"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/format"
	"alicectl/origin/op"
	"alicectl/origin/transfer"
)

const passphraseFileUsage = "read the passphrase from the first line of this `FILE`"

func (a *app) backupCommand() *ffcli.Command {
	var request transfer.BackupRequest
	var passphraseFile string
	return a.define(spec{
		name: "backup", summary: "Back a project up to a file on this machine",
		details: `Write a stopped project's complete home to one file: a tar, compressed with zstd.
It holds keys and conversations, so it is encrypted with age, by a passphrase or to
--recipient, unless --no-encrypt is given. An existing file is never overwritten.`,
		examples: []string{
			"project backup --output alice.tar.zst.age",
			"project backup --machine box --project lab --stop-source --recipient age1... --output lab.tar.zst.age",
		},
		flags: a.flagSet().selectors().idle().json().
			text(&request.Output, "output", "the `FILE` to write").
			list(&request.Encryption.Recipients, "recipient", "encrypt to this age public `KEY`; may be repeated").
			text(&passphraseFile, "passphrase-file", passphraseFileUsage).
			toggle(&request.Encryption.None, "no-encrypt", "leave the file readable by whoever has it").
			toggle(&request.WithoutCredentials, "without-credentials", "leave out logs, and the secrets whose place is known").
			toggle(&request.StopSource, "stop-source", "stop the project if it is running, and start it again afterwards"),
		run: func(ctx context.Context, _ []string) error { return a.backup(ctx, request, passphraseFile) },
	})
}

type backupJSON struct {
	File      string `json:"file"`
	FileBytes int64  `json:"fileBytes"`
	Encrypted bool   `json:"encrypted"`
	Restarted bool   `json:"restarted"`
	api.Contents
	Excluded []api.Exclusion `json:"excluded"`
	about
}

func (a *app) backup(ctx context.Context, request transfer.BackupRequest, passphraseFile string) (err error) {
	switch none, recipients, file := request.Encryption.None, len(request.Encryption.Recipients) > 0, passphraseFile != ""; {
	case request.Output == "":
		return a.usage("%s needs --output", a.command)
	case (none && (recipients || file)) || (recipients && file):
		return a.usage("--recipient, --passphrase-file and --no-encrypt exclude each other")
	case !none && !recipients && !file && a.sshPrompter() == nil:
		return fault.Errorf(fault.CodeUsage,
			"a backup is encrypted by default, and there is no terminal on which to ask for its passphrase").
			WithHint("give --recipient, --passphrase-file or --no-encrypt")
	}
	if _, err = a.resolve(ctx); err != nil {
		return err
	}
	// It is asked for only once, though a backup is tried twice if the user agrees to interrupt the project.
	passphrase := sync.OnceValues(func() (string, error) { return a.passphrase(passphraseFile, true)(ctx) })
	request.Encryption.Passphrase = func(context.Context) (string, error) { return passphrase() }
	done, err := perform(ctx, a, op.Backup{Params: request})
	if err != nil {
		return err
	}
	scan := done.Scan
	for _, note := range scan.Notes {
		a.warn(warning{Message: note})
	}
	for _, message := range transfer.CredentialWarnings(scan.Contents) {
		a.warn(warning{Message: message})
	}
	if done.RestartError != nil {
		return fault.Wrap(done.RestartError, "%s was written", done.File)
	}
	if a.flags.json {
		return emit(a, backupJSON{
			done.File, done.FileBytes, done.Encrypted, done.Restarted, scan.Contents,
			scan.Excluded, a.about(scan.Source.Key, origin.Operation{}),
		})
	}
	a.printf("Backed up project %s of %s.", scan.Source.Key, a.target.Machine.Name())
	state := "encrypted"
	if !done.Encrypted {
		state = "NOT encrypted"
	}
	a.field("File", done.File+" ("+format.Size(done.FileBytes)+", "+state+")")
	a.field("Holds", format.Files(scan.Files, scan.Bytes))
	a.showExcluded("Left out:", scan.Excluded)
	if done.Restarted {
		a.printf("The project is running again.")
	}
	return nil
}

// passphrase reads one from a file, or else asks for it, twice if it is new.
func (a *app) passphrase(file string, isNew bool) transfer.Passphrase {
	return func(ctx context.Context) (string, error) {
		if file != "" {
			return readFirstLine(file)
		}
		if a.sshPrompter() == nil {
			return "", fault.Errorf(fault.CodeUsage, "the backup has a passphrase, and there is no terminal on which to ask for it").
				WithHint("give --passphrase-file")
		}
		passphrase, err := terminal{a.console}.Ask(ctx, "Passphrase of the backup: ", false)
		if err != nil || !isNew || passphrase == "" {
			return passphrase, err
		}
		again, err := terminal{a.console}.Ask(ctx, "The same again: ", false)
		if err == nil && again != passphrase {
			err = fault.Errorf(fault.CodeUsage, "the two passphrases differ")
		}
		return passphrase, err
	}
}
