package install

import (
	"context"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"alicectl/agent/api"
	"alicectl/agent/api/archive"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/registry/file"
)

const (
	// maxCacheBytes holds about two versions for each of the four platforms.
	maxCacheBytes = 512 << 20
	// downloadAttempts bounds how often one command resumes a download.
	downloadAttempts = 3

	wholeSuffix   = ".tar.gz"
	partialSuffix = ".part"
)

// cache is a directory of downloaded archives, each named by its release and its checksum.
type cache string

func openCache(o *origin.Origin) (cache, error) {
	dir := o.Getenv("XDG_CACHE_HOME")
	switch {
	case filepath.IsAbs(dir):
	case runtime.GOOS == "darwin":
		dir = "~/Library/Caches"
	default:
		dir = "~/.cache"
	}
	dir, err := o.LocalPath(dir)
	return cache(filepath.Join(dir, "alicectl", "releases")), err
}

// download is one archive that the server has.
type download struct {
	// label tells it from the archives of other releases and platforms.
	label             string
	version, platform string
	sha256            string
	address           *url.URL
}

func (c cache) path(d download, suffix string) string {
	return filepath.Join(string(c), d.label+"_"+d.sha256+suffix)
}

// files lists the archives, whole or not, with the one that was used last first.
func (c cache) files() (files []fs.FileInfo) {
	entries, _ := os.ReadDir(string(c)) // there may be no cache yet
	for _, entry := range entries {
		isOurs := strings.HasSuffix(entry.Name(), wholeSuffix) || strings.HasSuffix(entry.Name(), partialSuffix)
		if info, err := entry.Info(); err == nil && isOurs && info.Mode().IsRegular() {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files
}

// lastChecksum is that of the archive with this label that was used last, or "".
func (c cache) lastChecksum(label string) string {
	for _, info := range c.files() {
		if sum := strings.TrimSuffix(strings.TrimPrefix(info.Name(), label+"_"), wholeSuffix); api.IsSHA256(sum) {
			return sum
		}
	}
	return ""
}

// trim removes the archives that were used longest ago, and always keeps the last. One that is open can still be read.
func (c cache) trim(limit int64) {
	var total int64
	for i, info := range c.files() {
		total += info.Size()
		if i > 0 && total > limit {
			_ = os.Remove(filepath.Join(string(c), info.Name())) // the next download tries again
		}
	}
}

// get returns the archive, checked. It downloads it unless the cache holds it whole.
func (c cache) get(ctx context.Context, d download, watch api.Watcher) (local, error) {
	unlock, err := c.lock(ctx, d.platform, watch)
	if err != nil {
		return local{}, err
	}
	defer unlock()
	defer c.trim(maxCacheBytes)
	path := c.path(d, wholeSuffix)
	if found, err := checkFile(ctx, path); err == nil && d.check(found.ReleaseArchive) == nil {
		_ = os.Chtimes(path, time.Time{}, time.Now()) // at worst it is trimmed too soon
		return found, nil
	}
	partial := c.path(d, partialSuffix)
	for attempt := 1; ; attempt++ {
		found, resumed, err := d.fetch(ctx, partial, watch)
		if err == nil {
			return local{ReleaseArchive: found, path: path}, os.Rename(partial, path)
		}
		code := fault.CodeOf(err)
		if code != api.CodeDownload && ctx.Err() == nil {
			_ = os.Remove(partial) // if it stays, the next attempt fails on it and tries again
		}
		// The part from an earlier attempt may be what is damaged.
		mayHelp := code == api.CodeDownload || (code == api.CodeArchive && resumed)
		if !mayHelp || attempt == downloadAttempts {
			return local{}, err
		}
	}
}

// lock makes a second command wait for the first one's download, and then find it in the cache.
func (c cache) lock(ctx context.Context, platform string, watch api.Watcher) (unlock func(), err error) {
	lock := flock.New(filepath.Join(string(c), platform+".lock"))
	var locked bool
	if err = file.MakeDir(string(c)); err == nil {
		locked, err = lock.TryLock()
	}
	if err != nil {
		failure := fault.Explain(fault.Wrap(err, "the cache of releases cannot be used"))
		return nil, failure.WithHint("%s", strings.TrimPrefix(failure.Hint+"; XDG_CACHE_HOME puts the cache elsewhere", "; "))
	}
	if !locked {
		watch.Stage("waiting for another download")
		_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
	}
	return func() { lock.Close() }, err
}

// fetch completes the partial file, and checks the archive while it arrives.
func (d download) fetch(ctx context.Context, partial string, watch api.Watcher) (found api.ReleaseArchive, resumed bool, err error) {
	kept, err := os.OpenFile(partial, os.O_RDWR|os.O_CREATE|os.O_APPEND, file.Private)
	if err != nil {
		return found, false, err
	}
	defer kept.Close()
	held, err := kept.Seek(0, io.SeekEnd)
	if err != nil {
		return found, false, err
	}
	watch = labelled(watch, "downloading OpenAlice "+d.version+" for "+d.platform)
	answer, err := get(ctx, d.address, held)
	if err != nil {
		return found, false, err
	}
	defer answer.Close()
	if answer.size > archive.MaxBytes {
		return found, false, file.TooLarge(shown(d.address), archive.MaxBytes)
	}
	if err := kept.Truncate(answer.offset); err != nil {
		return found, false, err
	}
	meter := api.NewMeter(watch, api.Totals{Bytes: answer.size})
	meter.Add(answer.offset)
	rest := io.TeeReader(answer, io.MultiWriter(kept, &meter))
	found, err = archive.Check(ctx, io.MultiReader(io.NewSectionReader(kept, 0, answer.offset), rest))
	if err == nil {
		err = d.check(found)
	}
	if fault.CodeOf(err) == api.CodeArchive {
		err = fault.Wrap(err, "%s was refused", shown(d.address))
	}
	return found, answer.offset > 0, err
}

func (d download) check(found api.ReleaseArchive) error {
	switch {
	case found.SHA256 != d.sha256:
		return fault.Errorf(api.CodeArchive, "its SHA-256 is %s, and the published one is %s", found.SHA256, d.sha256)
	case found.Version != d.version || found.Platform != d.platform:
		return fault.Errorf(api.CodeArchive, "it holds OpenAlice %s for %s", found.Version, found.Platform)
	}
	return nil
}

// labelled announces a stage, and gives its words to the progress that follows.
func labelled(watch api.Watcher, label string) api.Watcher {
	watch.Stage("%s", label)
	return func(event api.Event) {
		if event.Kind == api.EventTransfer {
			event.Text = label
		}
		watch.Send(event)
	}
}
