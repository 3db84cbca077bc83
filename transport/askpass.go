package transport

import (
	"bufio"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"alicectl/agent/api/fault"
	"alicectl/probe/tempdir"
)

// askpassScript is what ssh runs to ask. It needs only the shell's own
// commands, so an answer is never on a command line, and never on disk.
const askpassScript = `#!/bin/sh
printf '%s\000%s\000' "$SSH_ASKPASS_PROMPT" "$1" >"${0%/*}/questions"
[ "$SSH_ASKPASS_PROMPT" = none ] && exit
IFS= read -r reply <"${0%/*}/answers"
case $reply in
+*) printf '%s\n' "${reply#+}" ;;
*) exit 1 ;;
esac
`

// askpass brings the questions of an ssh program to the Prompter, through two named pipes.
type askpass struct {
	dialer  *Dialer
	path    path
	prompts *loginPrompts
	// wantsUser is set when a passphrase could have helped and there was nobody to ask.
	wantsUser atomic.Bool
	// request is the last thing that ssh has asked the user to do elsewhere.
	request atomic.Pointer[string]

	dir                string
	questions, answers *os.File
	cancel             context.CancelFunc
	serving            sync.WaitGroup
}

func (d *Dialer) startAskpass(ctx context.Context, path path, prompts *loginPrompts) (*askpass, error) {
	dir, err := d.privateDir()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	a := &askpass{dialer: d, path: path, prompts: prompts, dir: dir, cancel: cancel}
	var questionsErr, answersErr error
	a.questions, questionsErr = openPipe(filepath.Join(dir, "questions"))
	a.answers, answersErr = openPipe(filepath.Join(dir, "answers"))
	if err := errors.Join(questionsErr, answersErr,
		os.WriteFile(filepath.Join(dir, "askpass"), []byte(askpassScript), 0o700)); err != nil {
		a.close()
		return nil, fault.Wrap(err, "preparing to run ssh")
	}
	a.serving.Go(func() { a.serve(ctx) })
	return a, nil
}

// openPipe holds both ends, so that neither side's open blocks.
func openPipe(path string) (*os.File, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

// privateDir makes a directory whose path is short enough for a socket, and plain enough for ssh's options.
func (d *Dialer) privateDir() (string, error) {
	dir, err := os.MkdirTemp(tempdir.Parent(d.resolver.Environ.Get("TMPDIR")), "alicectl-ssh-")
	if err != nil {
		return "", fault.Wrap(err, "preparing to run ssh").WithHint("set TMPDIR to a directory that you can write to")
	}
	return dir, nil
}

func (a *askpass) environ() []string {
	environ := []string{"SSH_ASKPASS=" + filepath.Join(a.dir, "askpass"), "SSH_ASKPASS_REQUIRE=force"}
	if !a.path.last().LabelsPrompts && a.dialer.resolver.Environ.Get("DISPLAY") == "" {
		environ = append(environ, "DISPLAY=none") // an old ssh asks only if there is one
	}
	return environ
}

// runs is false where the temporary directory is mounted noexec.
func (a *askpass) runs() bool { return unix.Access(filepath.Join(a.dir, "askpass"), unix.X_OK) == nil }

func (a *askpass) close() {
	a.cancel()
	// On macOS closing a named pipe does not end a read, so an empty question does.
	_, _ = a.questions.WriteString("\x00\x00")
	a.serving.Wait()
	a.questions.Close()
	a.answers.Close()
	_ = os.RemoveAll(a.dir) // it holds nothing private
}

func (a *askpass) serve(ctx context.Context) {
	questions := bufio.NewReader(a.questions)
	for {
		kind, _ := questions.ReadString(0)
		prompt, err := questions.ReadString(0)
		if err != nil || ctx.Err() != nil {
			return
		}
		kind, prompt = strings.TrimSuffix(kind, "\x00"), strings.TrimSuffix(prompt, "\x00")
		if kind == "none" { // only a notice, such as to touch a key
			a.request.Store(new(Excerpt(prompt)))
			a.dialer.notice("", "%s", Excerpt(prompt))
			if a.prompts.prompter != nil {
				a.prompts.clock.allow(userActionTimeout)
			}
			continue
		}
		answer, err := a.answer(ctx, prompt)
		if err != nil {
			// Left unanswered, since ssh would send an empty password, which counts against the user.
			a.prompts.clock.cancel(err)
			return
		}
		line, _, _ := strings.Cut(answer, "\n")
		_, _ = a.answers.WriteString("+" + line + "\n") // if it fails, the login's deadline passes
	}
}

func (a *askpass) answer(ctx context.Context, prompt string) (answer string, err error) {
	host := a.path.last()
	switch {
	case isHostKeyQuestion(prompt):
		return a.confirmHostKey(ctx, prompt)
	case strings.HasPrefix(prompt, "Enter passphrase for key '"):
		name := secretName{prompt: prompt}
		if !host.LabelsPrompts { // a server could have asked this
			name.account = a.path.account()
		}
		if answer, err = a.prompts.secret(ctx, name); errors.Is(err, errUnattended) {
			a.wantsUser.Store(true)
			return "", nil // ssh goes on to its next key
		}
	case asksForPassword(prompt):
		answer, err = a.prompts.secret(ctx, secretName{a.path.account(), prompt})
	default:
		answer, err = a.prompts.ask(ctx, prompt, false)
	}
	if errors.Is(err, errUnattended) {
		return "", refused(endpointOf(host), "it asks "+Excerpt(prompt)).WithHint(hintUnattended)
	}
	return answer, err
}

func (a *askpass) confirmHostKey(ctx context.Context, prompt string) (string, error) {
	question, _, _ := strings.Cut(prompt, " (yes/no")
	yes, err := a.prompts.confirmOnce(ctx, question+"?")
	switch {
	case yes:
		return "yes", nil
	case err != nil && !errors.Is(err, errUnattended):
		return "", err
	default:
		return "", unknownHostKey(a.path.last(), prompt)
	}
}

func isHostKeyQuestion(prompt string) bool {
	return strings.HasPrefix(prompt, "The authenticity of host ") || strings.HasPrefix(prompt, "Warning: the ")
}
