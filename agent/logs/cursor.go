package logs

import (
	"encoding/base64"
	"encoding/json"
	"hash/fnv"
	"slices"
	"strings"
	"syscall"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// digestBytes is how much of the text before a position identifies it.
const digestBytes = 16 << 10

// logPosition is an offset in a file, whatever its name has become. An inode alone
// would not do: it survives truncation, and is given out again after removal.
type logPosition struct {
	Inode  uint64 `json:"i"`
	Offset int64  `json:"o"`
	Digest uint64 `json:"d"`
}

func (f *logFile) inode() uint64 { return f.Sys().(*syscall.Stat_t).Ino }

// positionAt digests redacted text only. A cursor leaves the machine, and a digest
// of the raw text would let its holder test guesses at a password.
// It does without the project's Secrets, which may change while a cursor is held.
func (f *logFile) positionAt(offset int64) (logPosition, error) {
	text, err := f.read(offset-digestBytes, offset)
	if offset > digestBytes {
		_, text, _ = strings.Cut(text, "\n") // half a line cannot be redacted
	}
	var redactor Redactor
	digest := fnv.New64a()
	for raw := range strings.Lines(text) {
		digest.Write([]byte(redactor.Line(raw) + "\n"))
	}
	return logPosition{Inode: f.inode(), Offset: offset, Digest: digest.Sum64()}, err
}

// leadsTo reports whether f has the text that led up to p, in the same position.
func (f *logFile) leadsTo(p logPosition) (bool, error) {
	if p.Offset == 0 || p.Offset > f.Size() {
		return false, nil
	}
	here, err := f.positionAt(p.Offset)
	return here.Digest == p.Digest, err
}

// indexOf finds the very file that p was taken from, or returns -1.
func (s *snapshot) indexOf(p logPosition) (int, error) {
	i := slices.IndexFunc(s.written, func(f *logFile) bool { return f.inode() == p.Inode })
	if i < 0 {
		return -1, nil
	}
	if same, err := s.written[i].leadsTo(p); !same || err != nil {
		return -1, err
	}
	return i, nil
}

// cursor is how far a follower has read.
type cursor struct {
	// At is the position of the next line. It is zero before a file's first.
	At logPosition `json:"a"`
	// Done is the end of the file before that one, and DoneAt the time of its
	// last write. They tell read files from unread ones when At is of no use.
	Done   logPosition `json:"p"`
	DoneAt int64       `json:"t"`
}

// cursorAt points at an offset in f.
func cursorAt(f *logFile, offset int64) (cursor, error) {
	c, err := cursorAfter(f.older)
	if err == nil && offset > 0 {
		c.At, err = f.positionAt(offset)
	}
	return c, err
}

// cursorAfter points at the start of whichever file follows f, which may be nil.
func cursorAfter(f *logFile) (cursor, error) {
	if f == nil {
		return cursor{}, nil
	}
	done, err := f.positionAt(f.Size())
	return cursor{Done: done, DoneAt: f.ModTime().UnixNano()}, err
}

// readPoint is what a cursor means in one snapshot.
type readPoint struct {
	file   *logFile // nil if there is nothing to read yet
	offset int64
	// gap says that the cursor's own position is gone.
	gap bool
}

func (s *snapshot) locate(c cursor) (readPoint, error) {
	i, err := s.indexOf(c.At)
	if err != nil {
		return readPoint{}, err
	}
	if i >= 0 {
		return readPoint{file: s.written[i], offset: c.At.Offset}, nil
	}
	unread, err := s.unread(c)
	if err != nil {
		return readPoint{}, err
	}
	// A rotation by copying leaves the position in another file.
	for _, file := range unread {
		if copied, err := file.leadsTo(c.At); copied || err != nil {
			return readPoint{file: file, offset: c.At.Offset}, err
		}
	}
	// With every slot holding an unread file, others may have come and gone.
	at := readPoint{gap: c.At.Offset > 0 || len(unread) == keptFiles}
	if len(unread) > 0 {
		at.file = unread[0]
	}
	return at, nil
}

// unread returns the files that came after c.Done.
func (s *snapshot) unread(c cursor) ([]*logFile, error) {
	done, err := s.indexOf(c.Done)
	if done >= 0 || err != nil {
		return s.written[done+1:], err
	}
	first := slices.IndexFunc(s.written, func(f *logFile) bool { return f.ModTime().UnixNano() >= c.DoneAt })
	if first < 0 {
		return nil, nil
	}
	return s.written[first:], nil
}

func (c cursor) encode() api.LogCursor {
	data, _ := json.Marshal(c) // integers always encode
	return api.LogCursor(base64.RawURLEncoding.EncodeToString(data))
}

func decodeCursor(encoded api.LogCursor) (cursor, error) {
	var c cursor
	data, err := base64.RawURLEncoding.DecodeString(string(encoded))
	if err != nil || json.Unmarshal(data, &c) != nil || c.At.Offset < 0 || c.Done.Offset < 0 {
		return c, fault.Errorf(fault.CodeUsage, "the log cursor was not made by an agent").
			WithHint("follow the log again from its end")
	}
	return c, nil
}
