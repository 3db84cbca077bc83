// Package restic runs the restic program, 0.14 or later. The repository, its encryption and its pruning are restic's own.
//
// The location, the passphrase and the storage's keys reach it only by its environment, and are masked in all that it says.
package restic

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/logs"
	"alicectl/agent/proc"
	"alicectl/probe"
)

const (
	// lockWait is how long a living holder of the repository's lock is waited for, such as another project's pruning.
	lockWait  = 10 * time.Minute
	lockRetry = 5 * time.Second
	// exitWait lets a restic that is interrupted remove its lock.
	exitWait = 10 * time.Second
	// maxErrorText is how much of the end of restic's errors is kept.
	maxErrorText = 16 << 10
	// exitIncomplete is restic's status for a snapshot that lacks some files.
	exitIncomplete = 3
)

// Repository is one that restic can be run on.
type Repository struct {
	api.Repository
	program string
	environ proc.Environ
	watch   api.Watcher
}

// Open finds restic on the PATH of environ. It does not look at the repository.
func Open(repository api.Repository, environ proc.Environ, watch api.Watcher) (*Repository, error) {
	programs := environ.Programs("restic")
	if len(programs) == 0 {
		return nil, fault.Errorf(api.CodeProgramMissing, "restic is not installed on the project's machine, or is not on its PATH").
			WithHint("install restic 0.14 or later there, with apt install restic, dnf install restic or brew install restic")
	}
	environ = append(slices.Clone(environ), repository.Env...).
		Without("RESTIC_REPOSITORY_FILE", "RESTIC_PASSWORD_FILE", "RESTIC_PASSWORD_COMMAND").
		With("RESTIC_REPOSITORY", repository.Location).
		With("RESTIC_PASSWORD", strings.TrimSpace(repository.Passphrase)). // as restic reads it from a file
		With("RESTIC_PROGRESS_FPS", "4")
	return &Repository{Repository: repository, program: programs[0], environ: environ, watch: watch}, nil
}

// Init makes the repository. restic refuses if there is one.
func (r *Repository) Init(ctx context.Context) error { return r.run(ctx, "", io.Discard, "init") }

// Check fails unless the repository is there, and opens with the passphrase.
func (r *Repository) Check(ctx context.Context) error {
	return r.run(ctx, "", io.Discard, "cat", "config", "--no-lock")
}

// Dump hands use the tar of a snapshot, which ends with restic's error if there is one. Without lock, it works on a
// repository that cannot be written, and fails if that is pruned meanwhile.
func (r *Repository) Dump(ctx context.Context, id string, lock bool, use func(io.Reader) error) error {
	args := []string{"dump", id, "/"}
	if !lock {
		args = append(args, "--no-lock")
	}
	dumping, stop := context.WithCancel(ctx)
	defer stop()
	reader, writer := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := r.run(dumping, "", writer, args...)
		ended <- err
		writer.CloseWithError(err)
	}()
	err := use(reader)
	select {
	case failure := <-ended:
		if failure != nil {
			return failure
		}
	default:
		stop()
		reader.Close()
		<-ended //nolint:errcheck // it was stopped, so how it ended says nothing
	}
	return err
}

// run clears the locks of holders that have died, and waits for the others. restic writes nothing to out until it has its lock.
func (r *Repository) run(ctx context.Context, dir string, out io.Writer, args ...string) error {
	for tries, began := 0, time.Now(); ; tries++ {
		said, err := r.runOnce(ctx, dir, out, args...)
		if err == nil || !strings.Contains(said, "repository is already locked") || time.Since(began) > lockWait {
			return r.explain(ctx, said, err)
		}
		if tries > 0 {
			r.watch.Stage("waiting for another program's lock on the repository")
			if err := probe.Pause(ctx, lockRetry); err != nil {
				return err
			}
		}
		if said, err := r.runOnce(ctx, "", io.Discard, "unlock"); err != nil { // it removes only stale locks
			return r.explain(ctx, said, err)
		}
	}
}

func (r *Repository) runOnce(ctx context.Context, dir string, out io.Writer, args ...string) (said string, err error) {
	var errorText tail
	cmd := exec.CommandContext(ctx, r.program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, r.environ, out, &errorText
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that neither it nor its ssh can ask on a terminal
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, exitWait
	if err = cmd.Run(); errors.Is(err, exec.ErrWaitDelay) {
		err = nil // a master that its ssh has left holds the pipe
	}
	return string(errorText), err
}

func (r *Repository) explain(ctx context.Context, said string, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	failure := fault.Errorf(api.CodeRepository, "restic failed on %s (%w)", r, err)
	cause := api.Printable(causeIn(r.mask(said)))
	obstacle := obstacleHint(strings.ReplaceAll(said, r.Location, ""))
	switch {
	case strings.Contains(said, "wrong password"):
		return fault.Errorf(api.CodeBackupKey, "the repository %s does not open with that passphrase", r)
	case obstacle != "": // restic asks whether there is a repository after any failure to reach it
		failure.Hint = obstacle
	case strings.Contains(said, "Is there a repository at the following location"):
		return fault.Errorf(api.CodeNoRepository, "no repository is found at %s: %s", r, cause).
			WithHint("check the location; mount its disk, or give its storage's keys with --repo-env")
	case strings.Contains(said, "repository is already locked"):
		failure.Hint = "if no restic is using the repository, run restic unlock --remove-all on it"
	}
	if cause != "" {
		failure.Message += ": " + cause
	}
	return failure
}

// obstacleHint is the advice for what has kept restic from the storage, or "" if nothing in its words has.
func obstacleHint(said string) string {
	has := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(strings.ToLower(said), sign) })
	}
	switch {
	case has("connection refused", "no such host", "could not resolve host", "network is unreachable", "no route to host", "i/o timeout", "connection timed out"):
		return "check the location, and that the project's machine can reach it"
	case has("x509:"):
		return "the storage's certificate is not trusted; with restic 0.16 or later, name its authority as RESTIC_CACERT in --repo-env"
	case has("host key verification failed", "permission denied (", "permission denied, please"):
		return "ssh on the project's machine must be able to log in there without asking"
	case has("(401)", "(403)", "401 unauthorized", "403 forbidden", "access denied", "access key id", "signature we calculated"):
		return "give the storage's keys with --repo-env, or its password in the location"
	case has("/config: permission denied"):
		return "let the project's account read and write the repository"
	default:
		return ""
	}
}

// causeIn is restic's fatal error, or else its last line.
func causeIn(said string) (cause string) {
	for line := range strings.Lines(said) {
		if _, fatal, found := strings.Cut(line, "Fatal: "); found {
			cause = fatal
			break
		}
		if strings.TrimSpace(line) != "" {
			cause = line
		}
	}
	cause = strings.TrimSpace(cause)
	return strings.ToValidUTF8(cause[:min(len(cause), 500)], "")
}

// mask hides each secret as it is written, and as it would be in a URL.
func (r *Repository) mask(text string) string {
	secrets := []string{strings.TrimSpace(r.Passphrase), r.Password()}
	if plain, err := url.PathUnescape(r.Password()); err == nil {
		secrets = append(secrets, plain)
	}
	for _, variable := range r.Env {
		_, value, _ := strings.Cut(variable, "=")
		secrets = append(secrets, value)
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // one may hold another
	text = strings.ReplaceAll(text, r.Location, r.String())
	for _, secret := range secrets {
		if len(secret) >= 4 { // a shorter one would be found in any text
			text = strings.NewReplacer(secret, "***", url.QueryEscape(secret), "***", url.PathEscape(secret), "***").Replace(text)
		}
	}
	return logs.SecretsOf(r.environ, nil).Mask(text)
}

// tail keeps the last whole lines that are written to it, so that no secret is cut in two.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	if extra := len(*t) - maxErrorText; extra > 0 {
		_, rest, _ := bytes.Cut((*t)[extra:], []byte("\n"))
		*t = bytes.Clone(rest)
	}
	return len(p), nil
}
