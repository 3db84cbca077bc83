package cli

import (
	"context"
	"regexp"
	"strings"
	"sync"

	"alicectl/origin/transfer"
)

// maxSecretFile bounds a file with a passphrase, a location or variables.
const maxSecretFile = 64 << 10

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
	text, err := a.readValue(ctx, path, maxSecretFile)
	if text = strings.TrimSpace(text); err == nil && (text == "" || strings.Contains(text, "\x00")) {
		err = a.usage("%s is empty, or is not text", path)
	}
	return text, err
}

// readVariables takes lines as a shell's export or systemd's EnvironmentFile has them, and expands nothing. Its errors quote no value.
func (a *app) readVariables(ctx context.Context, path string) (variables []string, err error) {
	text, err := a.readValue(ctx, path, maxSecretFile)
	if err != nil {
		return nil, err
	}
	form := regexp.MustCompile(`^(?:export\s+)?([A-Za-z_]\w*)=(?:"([^\x00]*)"|'([^\x00]*)'|([^\x00]*))$`)
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		switch parts := form.FindStringSubmatch(line); {
		case line == "" || line[0] == '#':
		case parts == nil:
			return nil, a.usage("line %d of %s is not NAME=value", i+1, path)
		case strings.HasPrefix(parts[1], "RESTIC_PASSWORD"), strings.HasPrefix(parts[1], "RESTIC_REPOSITORY"):
			return nil, a.usage("line %d of %s sets %s", i+1, path, parts[1]).WithHint("give that with --repo or --passphrase-file")
		default:
			variables = append(variables, parts[1]+"="+parts[2]+parts[3]+parts[4])
		}
	}
	return variables, nil
}
