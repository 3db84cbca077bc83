package logs

import (
	"context"
	"errors"
	"slices"
	"time"

	"alicectl/agent/api"
)

const (
	pollInterval = 200 * time.Millisecond
	// batchBytes is how much is read for one batch, and so the longest line whose start is kept.
	batchBytes = fileBytes + reachBytes

	gapWarning = "the log was truncated, removed or rotated away; any lines that had not been read are gone"
)

// Follow emits the lines of a home's log that match q as they are finished,
// until ctx ends, and then returns nil. It starts after the cursor, or without
// one at the last q.Lines lines. The first batch is emitted even if it is
// empty, so that the caller always has a cursor to come back with.
// It asks for the secrets at each read, since a restart may bring new ones.
func Follow(ctx context.Context, home string, q api.LogQuery, secrets func() Secrets, from *api.LogCursor, emit func(api.LogBatch)) error {
	filter, err := newFilter(q)
	if err != nil {
		return err
	}
	f := follower{home: home, filter: filter, secrets: secrets, emit: emit}
	if from != nil {
		resumed, err := decodeCursor(*from)
		if err != nil {
			return err
		}
		f.cursor = &resumed
	}
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		if err := f.catchUp(ctx); err != nil && !errors.Is(err, errChanged) && ctx.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

// follower holds no file open, and carries nothing from batch to batch but the
// cursor. A reconnect is therefore no different from any other poll.
type follower struct {
	home    string
	filter  filter
	secrets func() Secrets
	emit    func(api.LogBatch)

	cursor *cursor // nil until the last lines have been emitted
	// caughtUp is the directory as it was before the last complete catch-up.
	caughtUp *listing
	// emitted says that there has been a batch; warned is what it said of the directory.
	emitted bool
	warned  []string
}

// step is the outcome of one read.
type step struct {
	api.LogBatch
	next cursor
	// more says that another read would find more at once.
	more bool
	// skipped are the snapshot's warnings, which hold until the directory changes.
	skipped []string
}

func (f *follower) catchUp(ctx context.Context) error {
	now, err := list(f.home)
	if err != nil || (f.caughtUp != nil && f.caughtUp.isUnchanged(now)) {
		return err
	}
	for more := true; more; {
		read := f.readNext
		if f.cursor == nil {
			read = f.readLast
		}
		st, err := withSnapshot(ctx, f.home, func(s *snapshot) (step, error) {
			f.filter.secrets = f.secrets() // after the snapshot, so that they are no older than its lines
			return read(s)
		})
		if err != nil {
			return err
		}
		f.deliver(st)
		more = st.more
	}
	f.caughtUp = &now
	return nil
}

// deliver also emits a batch that only moves the cursor, or a filtered follower
// would one day come back with a position that has long been rotated away.
func (f *follower) deliver(st step) {
	for _, warning := range st.skipped {
		if !slices.Contains(f.warned, warning) {
			st.Warnings = append(st.Warnings, warning)
		}
	}
	if st.Gap {
		st.Warnings = append(st.Warnings, gapWarning)
	}
	if !f.emitted || st.next != *f.cursor || len(st.Warnings) > 0 {
		st.Cursor = st.next.encode()
		f.emit(st.LogBatch)
	}
	f.cursor, f.emitted, f.warned = &st.next, true, st.skipped
}

// readLast reads the lines that a follower without a cursor starts with.
func (f *follower) readLast(s *snapshot) (step, error) {
	last, err := s.lastLines(f.filter, holdUnfinished)
	st := step{LogBatch: api.LogBatch{Entries: last.entries, Warnings: last.warnings}, skipped: s.warnings}
	if err == nil && s.newest() != nil {
		st.next, err = cursorAt(s.newest(), last.end)
	}
	return st, err
}

// readNext reads one batch from the cursor.
func (f *follower) readNext(s *snapshot) (step, error) {
	at, err := s.locate(*f.cursor)
	if err != nil {
		return step{}, err
	}
	st := step{LogBatch: api.LogBatch{Entries: []api.LogEntry{}, Gap: at.gap}, skipped: s.warnings}
	if at.file == nil {
		st.next, err = cursorAfter(s.newest())
		return st, err
	}
	isLive := at.file == s.newest()
	p, err := at.file.nextLines(at.offset, isLive)
	if err != nil {
		return step{}, err
	}
	end := p.end()
	if p.text == "" && at.file.Size()-at.offset > batchBytes {
		end = at.offset + batchBytes // the line is too long to hold, and will be headless when it ends
	}
	for line := range p.lines(f.filter.secrets) {
		if f.filter.matches(line) {
			st.Entries = append(st.Entries, line.entry(at.file))
		}
		if len(st.Entries) == api.MaxLogLines {
			end = line.end
			break
		}
	}
	st.more = !isLive || (at.offset < end && end < at.file.Size())
	if !isLive && end == at.file.Size() {
		st.next, err = cursorAfter(at.file)
	} else {
		st.next, err = cursorAt(at.file, end)
	}
	if err != nil {
		return step{}, err
	}
	return st, at.confirm(f.cursor.At)
}

// nextLines reads one batch of finished lines. In a file that is no longer live, the last counts as finished.
func (f *logFile) nextLines(offset int64, isLive bool) (fileRange, error) {
	to := min(f.Size(), offset+batchBytes)
	p, err := f.readRange(offset, to)
	if isLive || to < f.Size() {
		p = p.finished()
	}
	return p, err
}

// confirm fails with errChanged if the file was truncated and has grown again since p was found in it.
func (at readPoint) confirm(p logPosition) error {
	if at.offset == 0 {
		return nil
	}
	same, err := at.file.leadsTo(p)
	if err == nil && !same {
		return errChanged
	}
	return err
}
