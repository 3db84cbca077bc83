package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"alicectl/agent/api"
)

// readInput reads a file, or standard input for "-". Either may be a terminal or
// a pipe, whose read cannot be ended: an interrupt leaves that to the end of the process.
func (a *app) readInput(ctx context.Context, path string) ([]byte, error) {
	var content []byte
	finished := make(chan error, 1)
	go func() {
		var err error
		file := a.Stdin
		if path != "-" {
			if file, err = os.Open(path); err != nil {
				finished <- err
				return
			}
			defer file.Close()
		}
		if content, err = io.ReadAll(io.LimitReader(file, api.MaxExecInput+1)); len(content) > api.MaxExecInput {
			err = api.Errorf(api.CodeTooLarge, "%s is over the limit of %d MiB", file.Name(), api.MaxExecInput>>20)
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

// outputFile is made before a command is sent, so that none runs whose output has nowhere to go.
type outputFile struct {
	file *os.File
	kept bool
}

func reserveOutput(path string) (*outputFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, api.Errorf(api.AsError(err).Code, "%s exists, and --output writes only a new file", path).WithHint("the command was not run")
	}
	if err != nil {
		return nil, api.Wrap(err, "--output").WithHint("the command was not run")
	}
	return &outputFile{file: file}, nil
}

func (o *outputFile) keep(content []byte) error {
	_, err := o.file.Write(content)
	err = errors.Join(err, o.file.Sync(), o.file.Close())
	o.kept = err == nil
	return err
}

// discard removes the file, unless it has been kept.
func (o *outputFile) discard() {
	if !o.kept {
		o.file.Close()
		_ = os.Remove(o.file.Name()) // at worst an empty file is left
	}
}
