package snapshot

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/registry/file"
)

const (
	// tick is longer than a step of the clock that dates files. A change after that gives a file a new Stamp.
	tick = 20 * time.Millisecond
	// retryEvery is the pause between two tries at a file.
	retryEvery = 3 * time.Millisecond
	// maxWaited bounds all the waiting of a pass for files that are not vital.
	maxWaited = 30 * time.Second
	// maxPuts is how often a file that is too large for memory is handed over, if it changes meanwhile.
	maxPuts = 2

	// A file of up to maxBuffered bytes is checked in memory before it is handed over. So is JSON, up to its own limits.
	maxBuffered = 1 << 20
	maxDocument = 16 << 20
	maxVital    = 1 << 30
)

// patience is how long a file may take to hold still or be whole.
func (s style) patience() time.Duration {
	switch s {
	case vital:
		return 10 * time.Second
	case appended, lines:
		return 5 * tick
	default:
		return time.Second
	}
}

func (s style) grows() bool { return s == appended || s == lines }

func (s style) isParsed() bool { return s == document || s == ownDocument || s == vital }

// reading is the tries at one file.
type reading struct {
	dir   *directory
	item  Item
	at    place
	edit  Editor
	style style
	// last says that there is no more time to wait.
	last bool
	// shrank says that the file has been seen to get smaller, so that it is not only appended to.
	shrank bool
	puts   int

	// These are of the current try.
	file   *os.File
	before unix.Stat_t
	// fresh says that the file has changed so lately that another change might not show in its Stamp.
	fresh bool
}

// takeFile tries until the file has been handed over or left out.
func (p *pass) takeFile(ctx context.Context, r *reading) error {
	delete(p.unsteady, r.item.Path)
	if shared, err := p.shareFile(ctx, r); shared || err != nil {
		return err
	}
	for began := time.Now(); ; {
		r.last = time.Since(began) >= r.style.patience() || (r.style != vital && p.waited >= maxWaited)
		if done, err := p.tryFile(ctx, r); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(retryEvery):
		}
		if r.style != vital {
			p.waited += retryEvery
		}
	}
}

// shareFile lets a Mirror link to a file that needs no checking.
func (p *pass) shareFile(ctx context.Context, r *reading) (shared bool, err error) {
	if p.share == nil || r.edit != nil || (r.style != anyStyle && r.style != renamed && r.style != document) {
		return false, nil
	}
	if err := p.makeRoom(ctx, r.dir, r.item); err != nil {
		return false, err
	}
	item := r.item
	if item.Stamp, shared = p.share(item); shared {
		p.remember(r.dir.node, item.Path, nodeOf(item))
	}
	return shared, nil
}

func (p *pass) tryFile(ctx context.Context, r *reading) (done bool, err error) {
	if r.file, err = r.at.open(0); err != nil {
		return true, p.miss(ctx, r.dir, r.item, orVanished(err))
	}
	defer r.file.Close()
	if err := unix.Fstat(int(r.file.Fd()), &r.before); err != nil {
		return true, p.miss(ctx, r.dir, r.item, err)
	}
	r.shrank = r.shrank || r.before.Size < r.item.Stamp.Size
	r.item.describe(&r.before)
	r.fresh = time.Since(time.Unix(0, r.item.Stamp.Changed)).Abs() < tick
	switch {
	case r.item.Kind != api.KindFile:
		return true, errVanished
	case r.item.Size > r.memoryLimit() && (r.edit != nil || r.style == vital):
		return true, p.miss(ctx, r.dir, r.item, file.TooLarge("it", r.memoryLimit()))
	case r.fresh && !r.last && r.style != renamed && (!r.style.isParsed() || r.item.Size > r.memoryLimit()):
		return false, nil
	case r.item.Size > r.memoryLimit():
		return p.stream(ctx, r)
	default:
		return p.readWhole(ctx, r)
	}
}

func (r *reading) memoryLimit() int64 {
	switch {
	case r.edit != nil:
		return MaxEdited
	case r.style == vital:
		return maxVital
	case r.style.isParsed():
		return maxDocument
	default:
		return maxBuffered
	}
}

// heldStill reports whether the file is as it was when it was opened, and otherwise whether it has only grown.
func (r *reading) heldStill() (still, grew bool) {
	var after unix.Stat_t
	if unix.Fstat(int(r.file.Fd()), &after) != nil {
		return false, false
	}
	r.shrank = r.shrank || after.Size < r.before.Size
	// Being replaced by a rename is a change to the old file's count of links, and not to its content.
	sameChange := after.Ctim == r.before.Ctim || after.Nlink != r.before.Nlink
	still = sameChange && after.Size == r.before.Size && after.Mtim == r.before.Mtim
	if r.fresh && r.style != renamed && (!r.style.isParsed() || r.item.Size > r.memoryLimit()) {
		still = false
	}
	return still, !still && !r.shrank && r.style.grows()
}

// isQuiet reports whether nothing has written the file for so long that waiting will not mend it.
func (r *reading) isQuiet() bool {
	return time.Since(time.Unix(0, r.item.Modified)).Abs() >= max(r.style.patience(), time.Second)
}

// readWhole reads a file into memory, and hands it over only once that is good or there is no more time.
func (p *pass) readWhole(ctx context.Context, r *reading) (done bool, err error) {
	data, err := p.readAll(r)
	if err != nil {
		return true, p.miss(ctx, r.dir, r.item, err)
	}
	still, grew := r.heldStill()
	still = still && int64(len(data)) == r.item.Size && (!r.fresh || r.style == renamed || r.readsTheSame(data))
	whole := r.isWhole(data)
	switch {
	case still && whole:
	case !r.last && (!still || !r.isQuiet()):
		return false, nil
	case r.style == vital:
		return true, p.notWhole(r, still)
	case still && r.style == document: // it is some other dialect of JSON
	case still:
		p.unsteady[r.item.Path] = "it is not valid JSON"
	case !grew:
		p.unsteady[r.item.Path] = neverStill
	}
	if r.style == lines {
		data = data[:p.cutLines(r, bytes.NewReader(data), int64(len(data)), still)]
	}
	return true, p.putBytes(ctx, r, data, still)
}

const neverStill = "it kept changing"

// readAll reads no more than the file had when it was opened. The bytes are valid until the next call.
func (p *pass) readAll(r *reading) ([]byte, error) {
	if p.buffer == nil {
		p.buffer = make([]byte, maxBuffered)
	}
	data := p.buffer
	if r.item.Size > maxBuffered {
		data = make([]byte, r.item.Size)
	}
	n, err := r.file.ReadAt(data[:r.item.Size], 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}

// readsTheSame catches a file that was rewritten, to the same size, within one tick.
func (r *reading) readsTheSame(data []byte) bool {
	again := make([]byte, min(len(data), 64<<10))
	for at := 0; at < len(data); at += len(again) {
		want := data[at:min(at+len(again), len(data))]
		if n, _ := r.file.ReadAt(again[:len(want)], int64(at)); !bytes.Equal(again[:n], want) {
			return false
		}
	}
	return true
}

func (r *reading) isWhole(data []byte) bool {
	switch {
	case r.item.Path == keyFile:
		key, err := base64.StdEncoding.AppendDecode(nil, bytes.TrimSpace(data))
		return err == nil && len(key) == len(home.Key{})
	case !r.style.isParsed(), r.style == document && r.isQuiet():
		return true
	default:
		return json.Valid(file.TrimBOM(data))
	}
}

func (p *pass) notWhole(r *reading, still bool) error {
	if !still || !r.isQuiet() {
		return fault.Errorf(api.CodeUnreadable, "%s was being written for all of %s, so it could not be read whole",
			p.nameInHome(r.item), r.style.patience()).
			WithHint("run the same command again, or give --stop-source")
	}
	return fault.Errorf(api.CodeUnreadable, "%s is empty or damaged, and a copy is of no use without it", p.nameInHome(r.item)).
		WithHint("put back the file from an earlier backup; to copy the home as it is, first give the file another name")
}

// cutLines is the length of JSON Lines without a last line that is only half written.
func (p *pass) cutLines(r *reading, content io.ReaderAt, size int64, still bool) int64 {
	var end [1]byte
	if n, _ := content.ReadAt(end[:], max(size-1, 0)); size == 0 || (n == 1 && end[0] == '\n') {
		return size
	}
	start := max(size-maxDocument, 0)
	tail := make([]byte, size-start)
	n, _ := content.ReadAt(tail, start) // what cannot be read now is found when it is handed over
	newline := bytes.LastIndexByte(tail[:n], '\n')
	line := tail[newline+1 : n]
	// Some writers put no newline after their last line, and some files with such a name are not JSON Lines at all.
	isHalf := (bytes.HasPrefix(line, []byte("{")) || bytes.HasPrefix(line, []byte("["))) && !json.Valid(line)
	if (newline < 0 && start > 0) || (still && !isHalf) {
		return size
	}
	if still && r.isQuiet() {
		p.unsteady[r.item.Path] = "its last line is not whole, and is left out"
	}
	return start + int64(newline) + 1
}

func (p *pass) putBytes(ctx context.Context, r *reading, data []byte, still bool) (err error) {
	if r.edit != nil {
		if data, err = r.edit(data); errors.Is(err, ErrLeaveOut) {
			return p.remove(ctx, r.dir.node, r.item.Path)
		} else if err != nil {
			return err
		}
	}
	item := r.item
	item.Size, item.Holes = int64(len(data)), 0
	n, err := p.put(ctx, r.dir, item, &Content{Extents: []Extent{{0, item.Size}}, Reader: bytes.NewReader(data)})
	if err == nil {
		n.Recheck = !still || p.needsRecheck(r)
	}
	return err
}

// needsRecheck is true of a file that has been named too, since each pass must report all that is amiss in the copy.
func (p *pass) needsRecheck(r *reading) bool {
	changed := time.Unix(0, r.item.Stamp.Changed)
	hasCoarseClock := changed.Nanosecond() == 0 && time.Since(changed) < 3*time.Second
	return r.fresh || hasCoarseClock || r.edit != nil || p.unsteady[r.item.Path] != ""
}

// stream hands over a file that is too large for memory. If that changes meanwhile, it must be handed over again.
func (p *pass) stream(ctx context.Context, r *reading) (done bool, err error) {
	item := r.item
	if r.style == lines {
		item.Size = p.cutLines(r, r.file, item.Size, !r.fresh)
	}
	content, data := contentOf(ctx, r.file, &item)
	n, err := p.put(ctx, r.dir, item, content)
	if err != nil {
		return true, err
	}
	if data.failure != nil {
		return true, p.miss(ctx, r.dir, item, data.failure)
	}
	r.puts++
	still, grew := r.heldStill()
	n.Recheck = !still || p.needsRecheck(r)
	switch {
	case still || (grew && !data.short):
	case r.puts < maxPuts && !r.fresh:
		return false, nil
	default:
		p.unsteady[item.Path] = neverStill
	}
	return true, nil
}
