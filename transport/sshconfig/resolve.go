package sshconfig

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"alicectl/agent/api/fault"
)

// Resolver resolves destinations against one configuration.
type Resolver struct {
	Environ Environ
	// ConfigFile is ssh's -F.
	ConfigFile string
}

// Resolve runs the user's Match exec commands, as ssh would; ctx bounds them.
func (r Resolver) Resolve(ctx context.Context, query Query) (*Host, error) {
	var (
		found settings
		err   error
	)
	local, program := currentAccount(r.Environ), r.Environ.SSH()
	if program != "" {
		found, err = r.askSSH(ctx, program, query)
	} else {
		local.home = r.Environ.Get("HOME")
		found, err = r.readFile(query, local)
	}
	if err != nil {
		return nil, err
	}
	// ssh drops a missing -i file; keeping it lets a failed login say so.
	if query.IdentityFile != "" && !slices.Contains(found["identityfile"], query.IdentityFile) {
		found["identityfile"] = slices.Insert(found["identityfile"], 0, query.IdentityFile)
	}
	host, err := found.host(query, newExpander(found, query, local, r.Environ))
	if err != nil {
		return nil, err
	}
	if program != "" {
		// OpenSSH 8.5 brought both this keyword and the labels.
		host.LabelsPrompts = found.text("pubkeyacceptedalgorithms") != ""
		host.Auth.PassphraseStore = r.passphraseStore(found, host)
	}
	return host, nil
}

// Text is the user's configuration with every file that it might include, without comment lines. It runs no program.
func (r Resolver) Text() string {
	var text strings.Builder
	for _, line := range parseAll(r.Environ, r.ConfigFile) {
		text.WriteString(line.keyword + " " + line.raw + "\n")
	}
	return text.String()
}

func (r Resolver) passphraseStore(found settings, host *Host) string {
	if found.flag("addkeystoagent", false) && host.Auth.AgentSocket != "" {
		return "AddKeysToAgent"
	}
	// Apple's keyword is looked for in the files, for any host: a wrong guess only means that ssh asks.
	for _, line := range parseAll(r.Environ, r.ConfigFile) {
		if line.keyword == "usekeychain" && !strings.EqualFold(line.raw, "no") {
			return "UseKeychain"
		}
	}
	return ""
}

func (r Resolver) askSSH(ctx context.Context, program string, query Query) (settings, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, append([]string{"-G", "-T"}, query.Args(r.ConfigFile)...)...)
	command.Env, command.Stderr = r.Environ.With(), &stderr
	// A session of its own, so that a Match exec command ends with it and cannot ask on the terminal.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second
	stdout, err := wholeOutput(ctx, command)
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		// A Match exec command may have printed much before ssh said what is wrong.
		lines := fault.Shorten(strings.Split(strings.TrimSpace(stderr.String()), "\n"), 5)
		message := strings.Join(strings.Fields(strings.Join(lines, " ")), " ")
		if message == "" {
			message = err.Error()
		}
		failure := fault.Errorf(fault.CodeSSHConfig, "ssh cannot resolve %s: %.1000s", query.Host, message)
		if strings.Contains(message, "No user exists for uid") {
			return nil, failure.WithHint("ssh needs an entry for this account in the password database; in a container, add one to /etc/passwd")
		}
		if strings.Contains(message, "Bad owner or permissions") {
			return nil, failure.WithHint("that file must be yours, and others must not be able to write it")
		}
		// ssh quotes a byte order mark in octal, which tells a user nothing.
		if strings.Contains(message, `\357\273\277`) || strings.Contains(message, `\377\376`) {
			return nil, failure.WithHint("save that file as UTF-8 with no byte order mark")
		}
		return nil, failure.WithHint("correct the SSH configuration until `ssh -G %s` succeeds", query.Host)
	}
	found := settings{}
	for line := range strings.Lines(string(stdout)) {
		key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		found[key] = append(found[key], value)
	}
	if found.text("hostname") == "" {
		return nil, fault.Errorf(fault.CodeSSHConfig, "%s -G gave no host name for %s", program, query.Host).
			WithHint("put OpenSSH's ssh first on the PATH")
	}
	return found, nil
}

// wholeOutput reads all of standard output before it waits. With Cmd.Output, WaitDelay
// could cut the output short on a busy machine, and part of the configuration would be lost.
func wholeOutput(ctx context.Context, command *exec.Cmd) ([]byte, error) {
	pipe, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { pipe.Close() })()
	output, readErr := io.ReadAll(pipe)
	waitErr := command.Wait()
	return output, cmp.Or(readErr, waitErr)
}
