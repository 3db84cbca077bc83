package cli

import (
	"context"
	"strings"
	"sync"

	"alicectl/origin/op"
	"alicectl/origin/transfer"
)

// repositoryFlags name a restic repository. The file of its passphrase may also be that of an archive's.
type repositoryFlags struct{ location, envFile, passphraseFile string }

func (s flagSet) repository(into *repositoryFlags, what string) flagSet {
	return s.text(&into.location, "repo", what+" this restic `REPOSITORY`, or the one named in @FILE").
		text(&into.envFile, "repo-env", "give restic the NAME=value lines in this `FILE`, such as the storage's keys").
		text(&into.passphraseFile, "passphrase-file", "read the passphrase from this `FILE`")
}

// onePassphrase is asked for only once, though there may be many backups, or two passes over one.
func (a *app) onePassphrase(ctx context.Context, file string, isNew bool) transfer.Passphrase {
	passphrase := sync.OnceValues(func() (string, error) { return a.passphrase(file, isNew)(ctx) })
	return func(context.Context) (string, error) { return passphrase() }
}

// repository reads the files that the flags name, which are on this computer. It is nil without --repo.
func (a *app) repository(ctx context.Context, flags repositoryFlags, mayBeNew bool) (repository *transfer.Repository, err error) {
	if flags.location == "" {
		if flags.envFile != "" {
			err = a.usage("--repo-env needs --repo")
		}
		return nil, err
	}
	repository = &transfer.Repository{}
	repository.Location = flags.location
	if path, inFile := strings.CutPrefix(flags.location, "@"); inFile {
		if repository.Location, err = a.readSecret(ctx, path); err != nil {
			return nil, err
		}
	}
	repository.Location = strings.TrimPrefix(repository.Location, "local:")
	if flags.passphraseFile != "" {
		// All of the file, as restic takes it, so that the same file opens the repository without us.
		if repository.Passphrase, err = a.readSecret(ctx, flags.passphraseFile); err != nil {
			return nil, err
		}
	} else if a.sshPrompter() != nil && !a.flags.all { // no question may be asked while progress is drawn
		repository.Ask = a.onePassphrase(ctx, "", mayBeNew)
	}
	if flags.envFile != "" {
		repository.Env, err = a.readVariables(ctx, flags.envFile)
	}
	return repository, err
}

func (a *app) readSecret(ctx context.Context, path string) (string, error) {
	text, err := a.readValue(ctx, path, op.MaxSecretFile)
	if text = strings.TrimSpace(text); err == nil && (text == "" || strings.Contains(text, "\x00")) {
		err = a.usage("%s is empty, or is not text", path)
	}
	return text, err
}

func (a *app) readVariables(ctx context.Context, path string) ([]string, error) {
	text, err := a.readValue(ctx, path, op.MaxSecretFile)
	if err != nil {
		return nil, err
	}
	return op.RepositoryVariables(text, path)
}
