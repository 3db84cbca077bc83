package transport

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/transport/sshconfig"
)

// loggedInLine is printed by the master's LocalCommand, which ssh runs once it listens for clients.
const loggedInLine = "alicectl-logged-in"

// exitWithUsScript runs a program and ends it when our end of its standard input closes, so that no master outlives us even
// if we are killed.
const exitWithUsScript = `exec 3<&0; { read -r _ <&3; kill 0; } >/dev/null 2>&1 & exec "$@" </dev/null 3<&-`

// dialSystem logs in with the ssh program. One master holds the login, so the
// user authenticates once, and each command is a short-lived client of it.
func (d *Dialer) dialSystem(ctx context.Context, path path, who caller, reason string) (Conn, error) {
	if d.resolver.Environ.SSH() == "" {
		return nil, unsupported(fault.CodeSSHConfig, reason)
	}
	route := path.route(System)
	route.Reason = reason
	if d.hasMaster(ctx, path.last()) {
		route.Borrowed = true
		return newSystemConn(d, path.last(), route, nil, ""), nil
	}
	conn, err := d.dialMaster(ctx, path, route, who)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// dialMaster starts a master of our own for the end of the path, with more settings for ssh.
func (d *Dialer) dialMaster(ctx context.Context, path path, route Route, who caller, settings ...string) (*systemConn, error) {
	via, err := d.systemJump(ctx, path.jumps(), who)
	if err != nil {
		return nil, err
	}
	return retryLogin(ctx, d, path, who, 1, func(ctx context.Context, this *attempt) (*systemConn, error) {
		dir, err := d.privateDir()
		if err != nil {
			return nil, err
		}
		master, err := d.startMaster(ctx, path, via, who.prompter, this, filepath.Join(dir, "m"), settings)
		if err != nil {
			_ = os.RemoveAll(dir) // it holds nothing private
			return nil, err
		}
		return newSystemConn(d, path.last(), route, master, filepath.Join(dir, "m")), nil
	})
}

// hasMaster reports whether the user has a ControlMaster running for the host. We talk to it only through ssh, because a
// client of its proxy mode can crash it.
func (d *Dialer) hasMaster(ctx context.Context, host *sshconfig.Host) bool {
	if _, err := os.Stat(host.ControlPath); err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, d.timing.Connect)
	defer cancel()
	environ := d.resolver.Environ
	check, err := spawn(environ.With(), nil, environ.SSH(), append([]string{"-O", "check"}, host.Query.Args(d.resolver.ConfigFile)...)...)
	if err != nil {
		return false
	}
	defer check.Close()
	status, err := check.Wait(ctx)
	return err == nil && status == 0
}

func (d *Dialer) startMaster(
	ctx context.Context, path path, via *systemConn, prompter Prompter, this *attempt, socket string, more []string,
) (*Process, error) {
	host := path.last()
	limit := max(host.ConnectTimeout, d.timing.Connect)
	ctx, clock := withDeadline(ctx, limit, func(limit time.Duration) error { return timedOut(endpointOf(host), limit) })
	defer clock.stop()
	prompts := d.prompts.forLogin(prompter, clock)
	helper, err := d.startAskpass(ctx, path, prompts)
	if err != nil {
		return nil, err
	}
	defer helper.close()

	cannotAnswer := !prompts.mayAnswer(path.account())
	settings := d.masterSettings(helper, cannotAnswer)
	environ := d.resolver.Environ
	variables := helper.environ()
	var logged int
	if via != nil {
		settings, variables = append(settings, jumpSettings()...), append(variables, via.jumpEnviron()...)
		logged = via.master.stderr.mark()
	}
	master, err := spawn(environ.With(variables...), nil, "/bin/sh", slices.Concat(
		[]string{"-c", exitWithUsScript, "sh", environ.SSH(), "-N", "-S", socket},
		options(settings...),
		options(more...),
		d.sshArgs(host),
	)...)
	if err != nil {
		return nil, fault.Wrap(err, "running ssh")
	}
	this.master.Store(master)
	keepOpen := context.AfterFunc(ctx, func() { master.Close() })
	loggedIn := false
	for lines := bufio.NewScanner(master); !loggedIn && lines.Scan(); {
		loggedIn = strings.HasSuffix(lines.Text(), loggedInLine)
	}
	if keepOpen() && loggedIn {
		return master, nil
	}
	master.Close()
	if err = context.Cause(ctx); err == nil {
		output := master.Stderr()
		if via != nil && strings.Contains(output, jumpRefused) {
			output = cmp.Or(via.refusalsSince(ctx, logged), output)
		}
		err = diagnose(path, output)
	} else if request := helper.request.Load(); request != nil && fault.CodeOf(err) == fault.CodeSSHUnavailable {
		return nil, awaitsUser(endpointOf(host), "ssh said "+*request).
			WithHint("touch the key when it asks; with --keep, one touch serves many commands")
	}
	if fault.CodeOf(err) == fault.CodeSSHAuth {
		prompts.forgetPasswords()
		if helper.wantsUser.Load() || cannotAnswer && strings.Contains(master.Stderr(), "keyboard-interactive") {
			err = fault.AsError(err).WithHint(hintUnattended)
		}
	}
	return nil, err
}

// masterSettings make ssh a master that says when it has logged in, and that asks only what can be answered.
func (d *Dialer) masterSettings(helper *askpass, cannotAnswer bool) []string {
	settings := []string{"ControlMaster=yes", "ControlPersist=no", "PermitLocalCommand=yes", "LocalCommand=echo " + loggedInLine}
	// PAM may count a question that is left unanswered as a failed login, and lock the account.
	if cannotAnswer {
		settings = append(settings, "KbdInteractiveAuthentication=no")
	}
	if !helper.runs() { // ssh would take its failure for an empty password
		settings = append(settings, "BatchMode=yes")
		if helper.prompts.prompter != nil {
			d.notice("set TMPDIR to a directory that allows programs",
				"ssh cannot ask questions, since nothing can run from %s", filepath.Dir(helper.dir))
		}
	}
	if helper.path.last().LabelsPrompts { // the same release brought this keyword
		settings = append(settings, "LogVerbose=kex.c:"+greetingFunction+"():*")
	}
	return settings
}

// sshArgs name the host, and turn off what the user has set up for interactive sessions.
func (d *Dialer) sshArgs(host *sshconfig.Host) []string {
	silence := d.timing.Silence
	if host.AliveTimeout > 0 {
		silence = min(silence, host.AliveTimeout)
	}
	interval := max(1, int(silence.Seconds())/4)
	settings := []string{
		"RemoteCommand=none", "ClearAllForwardings=yes", "PermitLocalCommand=no", "Tunnel=no", "LogLevel=ERROR",
		"StrictHostKeyChecking=" + string(host.HostKeys.Checking),
		fmt.Sprint("ServerAliveInterval=", interval),
		fmt.Sprint("ServerAliveCountMax=", max(1, int(silence.Seconds())/interval-1)),
	}
	settings = append(settings, host.SessionResets...)
	return slices.Concat([]string{"-T", "-a", "-x"}, options(settings...), host.Query.Args(d.resolver.ConfigFile))
}

// options makes -o arguments. For ssh the first value of a keyword wins.
func options(settings ...string) []string {
	var args []string
	for _, setting := range settings {
		args = append(args, "-o", setting)
	}
	return args
}
