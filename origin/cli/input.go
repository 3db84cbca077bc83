package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/transform"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

// readInput reads a file, or standard input for "-". Either may be a terminal or
// a pipe, whose read cannot be cancelled, so after an interrupt the goroutine lasts until the process exits.
func (a *app) readInput(ctx context.Context, path string, limit int) ([]byte, error) {
	var content []byte
	finished := make(chan error, 1)
	go func() {
		var err error
		f := a.Stdin
		if path != "-" {
			if f, err = os.Open(path); err != nil {
				finished <- err
				return
			}
			defer f.Close()
		}
		content, err = io.ReadAll(io.LimitReader(f, int64(limit)+1))
		if len(content) > limit {
			err = fault.Errorf(api.CodeTooLarge, "%s is over the limit of %s", f.Name(), limitText(limit))
		}
		finished <- err
	}()
	select {
	case err := <-finished:
		return content, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func limitText(bytes int) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return fmt.Sprintf("%d MiB", bytes>>20)
}

// readValue reads a file that holds one value, such as a secret.
func (a *app) readValue(ctx context.Context, path string, limit int) (string, error) {
	content, err := a.readInput(ctx, path, limit)
	if fault.CodeOf(err) == api.CodeTooLarge {
		return "", a.usage("%w", err)
	} else if err != nil {
		return "", err
	}
	text, _, err := transform.String(file.DecodeBOM(), string(content))
	return strings.TrimRight(text, "\r\n"), err
}

// readFirstLine does not wait for the end of a pipe.
func readFirstLine(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	lines := bufio.NewScanner(transform.NewReader(f, file.DecodeBOM()))
	lines.Scan()
	return lines.Text(), lines.Err()
}
