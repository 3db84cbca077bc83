package guardian

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"alicectl/agent/api"
	"alicectl/agent/proc"
)

// child is one run of the Guardian's child, which leads a process group.
type child struct {
	proc.Process
	guardian proc.Process
	cmd      *exec.Cmd
	// exited is closed once cmd.ProcessState is set.
	exited chan struct{}
}

func (g *guardian) startChild(ctx context.Context) (*child, error) {
	// The child is ended in stages, by runChild, and not by a context.
	lasting := context.WithoutCancel(ctx)
	var cmd *exec.Cmd
	if g.provider == api.ProviderBuiltin {
		socket, err := g.web.Share()
		if err != nil {
			return nil, err
		}
		defer socket.Close()
		cmd = exec.CommandContext(lasting, g.options.Executable, api.RoleFlag, BuiltinRole)
		cmd.ExtraFiles = []*os.File{socket}
	} else {
		if err := g.web.Release(ctx); err != nil {
			return nil, err
		}
		cmd = exec.CommandContext(lasting, "/bin/sh", "-c", expand(g.command, g.web.port))
	}
	cmd.Dir = g.home.Dir
	cmd.Env = g.environ.Without(EnvCommand, EnvHealthPath).
		With("OPENALICE_WEB_PORT", strconv.Itoa(g.web.port)).
		With("OPENALICE_GUARDIAN_PID", strconv.Itoa(g.self.PID)).
		With("OPENALICE_GUARDIAN_STARTED_AT", strconv.FormatInt(g.self.Started.UnixMilli(), 10))
	cmd.Stdout, cmd.Stderr = g.log.pipe, g.log.pipe
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c := &child{guardian: g.self, cmd: cmd, exited: make(chan struct{})}
	c.Process, _ = proc.Find(cmd.Process.Pid)
	c.PID = cmd.Process.Pid // it may have exited already
	go func() {
		_ = cmd.Wait() // how it ended is in ProcessState
		close(c.exited)
	}()
	return c, nil
}

// owns reports whether p is the child or was started by it. What has made a
// session of its own was detached on purpose, and is left alone.
func (c *child) owns(p proc.Process) bool {
	inOurSession := c.guardian.Session == c.guardian.PID && p.Session == c.guardian.PID
	return p.PID != c.guardian.PID && (inOurSession || p.Group == c.PID || p.Is(c.Process))
}

func (c *child) family() []proc.Process {
	return slices.DeleteFunc(proc.List(), func(p proc.Process) bool { return !c.owns(p) })
}

// expand fills in {port} and {home}. The home's path never enters the command:
// it becomes a reference to a variable, quoted to suit where it stands, so
// that no character of the path is taken for shell syntax.
func expand(command string, port int) string {
	const placeholder = "{home}"
	reference := map[byte]string{0: `"${OPENALICE_HOME}"`, '"': `${OPENALICE_HOME}`, '\'': `'"${OPENALICE_HOME}"'`}
	rest := strings.ReplaceAll(command, "{port}", strconv.Itoa(port))
	var out strings.Builder
	var quote byte
	for rest != "" {
		taken := 1
		switch next := rest[0]; {
		case strings.HasPrefix(rest, placeholder):
			out.WriteString(reference[quote])
			rest = rest[len(placeholder):]
			continue
		case next == '\\' && quote != '\'':
			taken = min(2, len(rest))
		case next == quote:
			quote = 0
		case quote == 0 && (next == '"' || next == '\''):
			quote = next
		}
		out.WriteString(rest[:taken])
		rest = rest[taken:]
	}
	return out.String()
}
