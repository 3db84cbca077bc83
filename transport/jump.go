package transport

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"
)

// jumpRefused is all that a client of a master hears when the jump host does not connect it.
const jumpRefused = "Stdio forwarding request failed"

// systemJump returns the master that all machines behind these jump hosts
// share. It is nil if there are none, or if ssh will find the user's own.
func (d *Dialer) systemJump(ctx context.Context, jumps path, who caller) (*systemConn, error) {
	if len(jumps) == 0 || d.hasMaster(ctx, jumps.last()) {
		return nil, nil
	}
	return d.systemJumps.lastHop(ctx, jumps, who, func() (*systemConn, error) {
		// At a quieter level the master would not say why a connection failed.
		return d.dialMaster(ctx, jumps, jumps.route(System), who, "LogLevel=INFO")
	})
}

// jumpSettings send ssh through the master that jumpEnviron names. The user's
// shell reads the command, and a quoted variable means the same to every shell.
func jumpSettings() []string {
	return []string{
		`ProxyCommand="$ALICECTL_JUMP_SSH" -F /dev/null -S "$ALICECTL_JUMP_SOCKET" -o ProxyCommand=false -W '[%h]:%p' jump`,
		"ProxyUseFdpass=no",
	}
}

func (c *systemConn) jumpEnviron() []string {
	return []string{"ALICECTL_JUMP_SSH=" + c.dialer.resolver.Environ.SSH(), "ALICECTL_JUMP_SOCKET=" + c.socket}
}

// refusalsSince returns the jump host's reasons for failing to connect, logged by its master after mark, or "". The log
// names no machine, so if several failed at once, every reason is returned.
func (c *systemConn) refusalsSince(ctx context.Context, mark int) string {
	ctx, cancel := context.WithTimeout(ctx, c.dialer.timing.Connect)
	defer cancel()
	pattern := regexp.MustCompile(`open failed: [^\r\n]+`)
	for { // the master has logged it, but its words may still be in the pipe
		if reasons := pattern.FindAllString(c.master.stderr.since(mark), -1); reasons != nil {
			slices.Sort(reasons)
			return strings.Join(slices.Compact(reasons), ", or ")
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-c.Done():
			return ""
		case <-ctx.Done():
			return ""
		}
	}
}
