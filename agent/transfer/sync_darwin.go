package transfer

import "context"

// whileSyncing leaves all to the last sync, since macOS cannot sync one file system.
func whileSyncing(_ context.Context, _ string, write func() error) error { return write() }
