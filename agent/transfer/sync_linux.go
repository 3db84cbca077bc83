package transfer

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/snapshot"
)

// syncEvery is how often what has arrived so far is sent to the disk.
const syncEvery = 500 * time.Millisecond

// whileSyncing syncs periodically during write, so that little is left for the last sync.
// The kernel reports a failed write only once, so a failure here must count.
func whileSyncing(ctx context.Context, dir string, write func() error) error {
	writing, stop := context.WithCancel(ctx)
	var syncer errgroup.Group
	syncer.Go(func() error {
		for {
			select {
			case <-writing.Done():
				return nil
			case <-time.After(syncEvery):
			}
			if err := snapshot.SyncTree(ctx, dir); err != nil {
				return err
			}
		}
	})
	err := write()
	stop()
	syncErr := syncer.Wait()
	return cmp.Or(err, syncErr)
}
