package inbox

import (
	"errors"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"alicectl/agent/home/statefile"
	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// readState is the text of read-state.json. It has a member for every entry
// that was ever read, so it is walked in place and never decoded.
type readState struct {
	text string
	// read is the object from ids to times, with its place in text.
	read gjson.Result
}

func (box Inbox) readState() (readState, error) {
	var text strings.Builder
	f, size, err := file.Open(box.readStateFile, MaxReadStateSize)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		text.WriteString("{\n  \"version\": 1,\n  \"read\": {}\n}\n")
	case err != nil:
		return readState{}, err
	default:
		defer f.Close()
		text.Grow(int(size))
		if _, err := io.CopyN(&text, f, size); err != nil {
			return readState{}, err
		}
	}
	state := readState{text: file.TrimBOM(text.String())}
	state.read = gjson.Get(state.text, "read")
	if jsontree.TooDeep(state.text) || !gjson.Valid(state.text) || !state.read.IsObject() || gjson.Get(state.text, "version").Num != 1 {
		return readState{}, statefile.Invalid(box.readStateFile, "not a read state of version 1").
			WithHint("delete the file; every entry then shows as unread, and none is lost")
	}
	return state, nil
}

// times yields each entry that has been read, and when.
func (s readState) times(yield func(id string, at int64) bool) {
	for id, at := range s.read.ForEach {
		if at.Num > 0 && !yield(id.Str, int64(at.Num)) {
			return
		}
	}
}

func (box Inbox) addReadTimes(entries []Entry) error {
	state, err := box.readState()
	wanted := make(map[string]*Entry, len(entries))
	for i := range entries {
		wanted[entries[i].ID] = &entries[i]
	}
	for id, at := range state.times {
		if entry := wanted[id]; entry != nil {
			entry.ReadAt = at
		}
	}
	return err
}

// setReadTime records when an entry was read or, for 0, forgets that it was.
func (box Inbox) setReadTime(id string, at int64) error {
	version := file.VersionOf(box.readStateFile)
	state, err := box.readState()
	if err != nil {
		return err
	}
	out := append(make([]byte, 0, len(state.text)+128), state.text[:state.read.Index]...)
	separator, changed := "", at != 0
	add := func(name, value string) {
		for _, part := range [...]string{separator, "\n    ", name, ": ", value} {
			out = append(out, part...)
		}
		separator = ","
	}
	out = append(out, '{')
	for name, value := range state.read.ForEach {
		if name.Str == id {
			changed = true
			continue
		}
		add(name.Raw, value.Raw)
	}
	if !changed {
		return nil
	}
	if at != 0 {
		name, _ := jsontree.Compact(id) // a string always encodes
		add(string(name), strconv.FormatInt(at, 10))
	}
	out = append(append(out, "\n  }"...), state.text[state.read.Index+len(state.read.Raw):]...)
	if len(out) > MaxReadStateSize {
		return file.TooLarge("with this change, "+box.readStateFile, MaxReadStateSize)
	}
	return version.Write(out)
}
