package guardian

import (
	"fmt"
	"io"
	"os"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/logs"
)

// drainLimit bounds the wait for the end of the log, which a process that
// detached itself from the child can hold open for ever.
const drainLimit = 250 * time.Millisecond

// runtimeLog carries the child's output and the Guardian's own lines through
// one pipe, which keeps them in order.
type runtimeLog struct {
	pipe    *os.File
	source  *os.File
	drained chan struct{}
}

// openLog rotates only the home's own log. Any other is the user's, and is already our output.
func openLog(c config, output io.Writer) (*runtimeLog, error) {
	closeOutput := func() error { return nil }
	if c.mode == api.ModeDetached && c.log == logs.Path(c.home.Dir) {
		rotating, err := logs.NewWriter(c.log)
		if err != nil {
			return nil, err
		}
		output, closeOutput = rotating, rotating.Close
	}
	source, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	l := &runtimeLog{pipe: pipe, source: source, drained: make(chan struct{})}
	go func() {
		defer close(l.drained)
		// If the output breaks, the pipe is still emptied: a full one would stall the child.
		_, _ = io.Copy(output, source)
		_, _ = io.Copy(io.Discard, source)
		_ = closeOutput()
	}()
	return l, nil
}

func (l *runtimeLog) Printf(format string, args ...any) {
	fmt.Fprintf(l.pipe, "%s [guardian] %s\n", time.Now().UTC().Format(time.RFC3339), fmt.Sprintf(format, args...))
}

func (l *runtimeLog) Close() {
	l.pipe.Close()
	_ = l.source.SetReadDeadline(time.Now().Add(drainLimit))
	<-l.drained
	l.source.Close()
}
