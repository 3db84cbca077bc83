package logs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"
	"time"

	"alicectl/agent/api"
)

const (
	// bookmarkBytes is how much text before a Bookmark identifies its file.
	bookmarkBytes = 256
	// guardianLineBytes is how much of one line ReadGuardian looks at.
	guardianLineBytes = 64 << 10
)

// Bookmark is a place in a log, from which ReadGuardian goes on.
type Bookmark struct {
	Offset int64 `json:"offset"`
	// Checksum is that of the text just before Offset. It shows whether the file has been rotated or replaced since.
	Checksum uint32 `json:"checksum"`
}

// GuardianLine is something that either Guardian has logged.
type GuardianLine struct {
	// Message is the redacted text after the Guardian's tag.
	Message string
	// The line was written between Earliest and Latest. OpenAlice's Guardian logs no time, so these come from
	// the lines around it and from the file. Earliest is zero if no line before it has a time.
	Earliest, Latest time.Time
}

// GuardianLog is what the Guardians have logged since a Bookmark.
type GuardianLog struct {
	Lines []GuardianLine
	// Skipped says that there was more to read than the limit, so that the oldest lines are missing.
	Skipped bool
	End     Bookmark
	// Written is when the log was last written, and is zero if there is none.
	Written time.Time
}

// ReadGuardian reads the finished lines of the log at path that follow from, and at most the last limit bytes of a file.
// It follows one rotation.
func ReadGuardian(ctx context.Context, path string, from Bookmark, limit int64, secrets Secrets) (GuardianLog, error) {
	log := GuardianLog{End: from}
	live, err := openToRead(path, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return log, nil
	}
	if err != nil {
		return log, err
	}
	defer live.handle.Close()
	if !live.has(from) {
		if rotated, err := openToRead(rotationPath(path, 1), 0); err == nil {
			defer rotated.handle.Close()
			if rotated.has(from) {
				_, _ = log.read(ctx, rotated, from.Offset, limit, secrets) // the live file matters more
			}
		}
		from = Bookmark{}
	}
	end, err := log.read(ctx, live, from.Offset, limit, secrets)
	if err != nil {
		return GuardianLog{End: log.End}, err
	}
	log.End, log.Written = live.bookmark(end), live.ModTime()
	return log, nil
}

// EndOf is the place after the last byte of the log at path, and the start of one that cannot be read.
func EndOf(path string) Bookmark {
	file, err := openToRead(path, 0)
	if err != nil {
		return Bookmark{}
	}
	defer file.handle.Close()
	return file.bookmark(file.Size())
}

func (f *logFile) bookmark(offset int64) Bookmark {
	text, _ := f.read(offset-bookmarkBytes, offset) // a file that has just been truncated then matches no more
	return Bookmark{Offset: offset, Checksum: crc32.ChecksumIEEE([]byte(text))}
}

func (f *logFile) has(b Bookmark) bool {
	return b.Offset >= 0 && b.Offset <= f.Size() && f.bookmark(b.Offset) == b
}

// read adds the Guardians' lines of one file, and returns the offset after its last finished line.
// Only those lines are redacted, which is what makes a night's log quick to read.
func (g *GuardianLog) read(ctx context.Context, file *logFile, from, limit int64, secrets Secrets) (end int64, err error) {
	midLine := file.Size()-from > limit
	if midLine {
		from, g.Skipped = file.Size()-limit, true
	}
	reader := bufio.NewReaderSize(io.NewSectionReader(file.handle, from, file.Size()-from), guardianLineBytes)
	var lastTime time.Time
	undated := len(g.Lines) // the lines from here on wait for a later time
	date := func(latest time.Time) {
		for ; undated < len(g.Lines); undated++ {
			g.Lines[undated].Latest = latest
		}
	}
	endsWithGuardian := false
	end = from
	for offset := from; ctx.Err() == nil; {
		raw, err := reader.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		finished := err == nil
		if !finished && !errors.Is(err, bufio.ErrBufferFull) {
			return end, err
		}
		offset += int64(len(raw))
		endsWithGuardian = false
		if !midLine {
			written := timeOf(string(raw[:min(len(raw), 128)]))
			if !written.IsZero() {
				lastTime = written
			}
			if message, found := guardianMessage(raw, secrets); found {
				g.Lines = append(g.Lines, GuardianLine{Message: message, Earliest: lastTime})
				endsWithGuardian = written.IsZero()
			}
			if !written.IsZero() {
				date(written)
			}
		}
		if finished {
			end = offset
		}
		midLine = !finished
	}
	date(file.ModTime())
	if endsWithGuardian && end == file.Size() {
		g.Lines[len(g.Lines)-1].Earliest = file.ModTime()
	}
	return end, ctx.Err()
}

// guardianMessage takes only a line that begins with the tag, or with a time and the tag. Any other merely quotes one.
func guardianMessage(raw []byte, secrets Secrets) (string, bool) {
	if !bytes.Contains(raw[:min(len(raw), 64)], []byte("[guardian")) {
		return "", false
	}
	redactor := Redactor{Secrets: secrets}
	text := redactor.Line(string(raw))
	if !timeOf(text).IsZero() {
		_, text, _ = strings.Cut(text, " ")
	}
	tag, message, _ := strings.Cut(text, "] ")
	return message, tag == "[guardian" || tag == "[guardian/prod"
}

// guardianLevel is the level of a message of OpenAlice's Guardian, which names none.
func guardianLevel(message string) api.LogLevel {
	for _, phrase := range []string{" exited unexpectedly", " did not become ready", " did not come ", "ownership lost", " failed:", " threw:", " errored:"} {
		if strings.Contains(message, phrase) {
			return api.LevelError
		}
	}
	if strings.Contains(message, " is deprecated") || strings.Contains(message, ".flag ignored") {
		return api.LevelWarn
	}
	return ""
}
