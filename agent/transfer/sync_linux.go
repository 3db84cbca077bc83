package transfer

import (
	"context"
	"os"

	"golang.org/x/sys/unix"
)

// syncTree syncs the whole file system once, which is far quicker than each of many small files.
func syncTree(_ context.Context, dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(file.Fd())))
}
