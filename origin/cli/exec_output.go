package cli

import (
	"errors"
	"io/fs"
	"os"

	"alicectl/agent/api/fault"
)

// outputFile is made before a command is sent, so that none runs whose output has nowhere to go.
type outputFile struct {
	file *os.File
	kept bool
}

func reserveOutput(path string) (*outputFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fault.Errorf(fault.AsError(err).Code, "%s exists, and --output writes only a new file", path).
			WithHint("the command was not run")
	}
	if err != nil {
		return nil, fault.Wrap(err, "--output").WithHint("the command was not run")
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
