package file

import (
	"cmp"
	"context"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// syncEvery is how often what has arrived so far is sent to the disk.
const syncEvery = 500 * time.Millisecond

// SyncTree makes a directory and all in it outlast a power cut. It syncs the whole file
// system once, which is far quicker than each of many small files.
func SyncTree(_ context.Context, dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(file.Fd())))
}

// WhileSyncing syncs periodically during write, so that little is left for the last sync.
// The kernel reports a failed write only once, so a failure here must count.
func WhileSyncing(ctx context.Context, dir string, write func() error) error {
	writing, stop := context.WithCancel(ctx)
	var syncer errgroup.Group
	syncer.Go(func() error {
		for {
			select {
			case <-writing.Done():
				return nil
			case <-time.After(syncEvery):
			}
			if err := SyncTree(ctx, dir); err != nil {
				return err
			}
		}
	})
	err := write()
	stop()
	syncErr := syncer.Wait()
	return cmp.Or(err, syncErr)
}
