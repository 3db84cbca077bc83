package logs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"alicectl/agent/api"
)

// totalBytes is how much is shown of all files together.
const totalBytes = 1 << 20

// Read returns the last lines of a home's log that match q. It searches the
// last 256 KiB of each file, newest first, and 1 MiB in all.
func Read(ctx context.Context, home string, q api.LogQuery, secrets Secrets) (api.Logs, error) {
	filter, err := newFilter(q)
	if err != nil {
		return api.Logs{}, err
	}
	filter.secrets = secrets
	return withSnapshot(ctx, home, func(s *snapshot) (api.Logs, error) {
		last, err := s.lastLines(filter, showUnfinished)
		return api.Logs{
			Home:      home,
			Component: "runtime",
			LineLimit: filter.limit,
			Truncated: last.truncated,
			Files:     s.describe(),
			Entries:   last.entries,
			Warnings:  slices.Concat(s.warnings, last.warnings),
		}, err
	})
}

// withSnapshot calls read, and calls it again if the log changed under it.
func withSnapshot[T any](ctx context.Context, home string, read func(*snapshot) (T, error)) (T, error) {
	attempt := func() (none T, _ error) {
		if err := ctx.Err(); err != nil {
			return none, err
		}
		s, err := takeSnapshot(home)
		if err != nil {
			return none, err
		}
		defer s.close()
		return read(s)
	}
	const attempts = 50
	result, err := attempt()
	for i := 1; i < attempts && errors.Is(err, errChanged); i++ {
		result, err = attempt()
	}
	return result, err
}

// unfinishedPolicy says what becomes of a line that is still being written.
type unfinishedPolicy bool

const (
	showUnfinished unfinishedPolicy = true
	holdUnfinished unfinishedPolicy = false
)

// excerpt is the end of a log.
type excerpt struct {
	entries   []api.LogEntry
	truncated bool
	warnings  []string
	// end is the offset in the newest file up to which it goes.
	end int64
}

func (e *excerpt) warn(format string, args ...any) {
	e.warnings = append(e.warnings, fmt.Sprintf(format, args...))
}

func (s *snapshot) lastLines(filter filter, policy unfinishedPolicy) (excerpt, error) {
	e := excerpt{entries: []api.LogEntry{}}
	budget := int64(totalBytes)
	file := s.newest()
	reachedSince := false
	for ; file != nil && budget > 0 && len(e.entries) < filter.limit && !reachedSince; file = file.older {
		share := min(file.Size(), fileBytes, budget)
		budget -= share
		p, err := file.readRange(file.Size()-share, file.Size())
		if err != nil {
			return e, err
		}
		if file == s.newest() {
			if policy == holdUnfinished {
				p = p.finished()
			}
			e.end = p.end()
		}
		lines := slices.Collect(p.lines(filter.secrets))
		if file.ModTime().Before(filter.since) {
			lines, reachedSince = nil, true
		} else if !filter.since.IsZero() {
			lines, reachedSince = linesSince(lines, filter.since)
		}
		e.entries = append(tidyEntries(file, lines, filter), e.entries...)
		isCut := p.start > 0 && !reachedSince
		e.truncated = e.truncated || isCut

		e.warnIfOvergrown(file)
		if isCut && len(e.entries) < filter.limit {
			e.warn("only the last %d KiB of %s were read", (file.Size()-p.start+1023)>>10, file.Name())
		}
		if strings.Contains(p.text, "\x00") {
			e.warn("%s holds binary data", file.Name())
		}
	}
	e.truncated = e.truncated || (file != nil && !reachedSince) || len(e.entries) > filter.limit
	e.entries = lastOf(e.entries, filter.limit)
	if !filter.since.IsZero() {
		e.warnOfUntimed()
	}
	return e, nil
}

// warnIfOvergrown is silent for the live log of a Runtime that rotates for itself, which is never much over the limit.
func (e *excerpt) warnIfOvergrown(file *logFile) {
	if file.Name() == liveName && file.Size() > rotateBytes+totalBytes {
		e.warn("%s has grown to %d MiB; the next start will rotate it", file.Name(), file.Size()>>20)
	}
}

// tidyEntries leaves out blank lines that follow another, and those at the end.
func tidyEntries(file *logFile, lines []line, filter filter) []api.LogEntry {
	entries := []api.LogEntry{}
	afterBlank := false
	for _, line := range lines {
		if !filter.matches(line) {
			continue
		}
		blank := isBlank(line.text)
		if !blank || !afterBlank {
			entries = append(entries, line.entry(file))
		}
		afterBlank = blank
	}
	if afterBlank {
		entries = entries[:len(entries)-1]
	}
	return entries
}
