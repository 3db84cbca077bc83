package transfer

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"io"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/snapshot"
)

// Backup is a home that has been looked over, and can be backed up.
type Backup struct {
	// Expected is what the backup would hold if nothing changed. It has no checksum.
	Expected api.HomeScan
	// Stopped says that the caller keeps the project stopped, so that the backup is of one instant.
	Stopped bool
	// Inherit, if set, reads the Inheritance afresh. It is called as the copy begins, and again as it ends.
	Inherit func(context.Context) api.Inheritance
	// CheckRelease, if set, fails if the data has been moved to another release since the backup was planned.
	CheckRelease func() error

	source Source
	// linked is as in withholding.
	linked map[string]bool
}

// PlanBackup finds all that would fail a backup, before anything is stopped. Of the files it reads only the few that are vital.
func (s Source) PlanBackup(ctx context.Context) (*Backup, error) {
	s.Packing.Backup = true
	b := &Backup{source: s, linked: map[string]bool{}}
	w := s.newWalker(b.linked)
	w.unmeasured = true
	result, err := w.snapshotSource().List(ctx, func(snapshot.Item) error { return nil })
	if err != nil {
		return nil, err
	}
	w.finishScan(result, time.Now())
	if err := api.Blocked(w.HomeScan.Blockers); err != nil {
		return nil, err
	}
	b.Expected = w.HomeScan
	b.Expected.SchemaVersion, b.Expected.ID = streamedVersion, strings.ToLower(rand.Text())
	return b, w.snapshotSource().Check(ctx)
}

// Take has pass copy the home under the rules of a backup, and describes the copy. pass is a snapshot.Copy's Pass, or a Mirror's Update.
func (b *Backup) Take(ctx context.Context, pass func(context.Context, snapshot.Source) (snapshot.Result, error)) (api.HomeScan, error) {
	w, began := b.source.newWalker(b.linked), time.Now()
	if b.Inherit != nil {
		w.source.Inheritance = b.Inherit(ctx)
	}
	result, err := pass(ctx, w.snapshotSource())
	if err == nil && b.CheckRelease != nil {
		err = b.CheckRelease()
	}
	if err != nil {
		return api.HomeScan{}, err
	}
	if b.Inherit != nil {
		// A lower mode is never refused, so it may have been set during the copy.
		if now := b.Inherit(ctx).Mode; w.source.Inheritance.Mode.Above(now) {
			w.source.Inheritance.Mode = now
		}
	}
	for _, unsteady := range result.Unsteady.Paths {
		if unsteady.Note == snapshot.BeingMoved { // such a backup must not take the place of a whole one
			w.missed.Add(unsteady.Path, unsteady.Note)
		}
	}
	w.findInHistory(ctx)
	w.finishScan(result, began)
	w.noteUnusedPatterns()
	scan := w.HomeScan
	scan.SchemaVersion, scan.ID, scan.Live = streamedVersion, b.Expected.ID, !b.Stopped
	return scan, api.Blocked(scan.Blockers)
}

// Archive writes the backup, and returns its checksum. If it fails, what it wrote is not a whole archive.
func (b *Backup) Archive(ctx context.Context, w io.Writer, watch api.Watcher) (api.HomeScan, string, error) {
	whole := sha256.New()
	archive, err := beginArchive(io.MultiWriter(w, whole), b.Expected.Contents, b.source.held, watch)
	if err != nil {
		return api.HomeScan{}, "", err
	}
	scan, err := b.Take(ctx, snapshot.NewCopy(archive).Pass)
	if err == nil {
		err = archive.end(&scan.Contents)
	}
	return scan, string(checksum(whole)), err
}
