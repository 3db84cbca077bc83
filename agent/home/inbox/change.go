package inbox

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// Draft is an entry that is yet to be pushed.
type Draft struct {
	WorkspaceID    string `json:"workspaceId"`
	WorkspaceLabel string `json:"workspaceLabel,omitempty"`
	Body           string `json:"body,omitempty"`
	Docs           []Doc  `json:"docs,omitempty"`
}

// Push appends an entry.
func (box Inbox) Push(draft Draft) (Entry, error) {
	switch {
	case draft.WorkspaceID == "":
		return Entry{}, fault.Errorf(api.CodeInvalid, "an Inbox entry needs a Workspace")
	case strings.TrimSpace(draft.Body) == "" && len(draft.Docs) == 0:
		return Entry{}, fault.Errorf(api.CodeInvalid, "an Inbox entry needs a body")
	case slices.ContainsFunc(draft.Docs, func(doc Doc) bool { return doc.Path == "" }):
		return Entry{}, fault.Errorf(api.CodeInvalid, "each document of an Inbox entry needs a path")
	case len(draft.Body) > MaxBodySize:
		return Entry{}, file.TooLarge("the body", MaxBodySize)
	}
	line, err := jsontree.Compact(struct {
		ID   string `json:"id"`
		Time int64  `json:"ts"`
		Draft
		// Comments is the body again, since an older OpenAlice reads only this.
		Comments string `json:"comments,omitempty"`
	}{uuid.NewString(), time.Now().UnixMilli(), draft, draft.Body})
	if err != nil {
		return Entry{}, err
	}
	if len(line) > MaxLineSize {
		return Entry{}, file.TooLarge("the entry", MaxLineSize)
	}
	entry, _ := parse(line)
	return entry, box.appendLine(append(line, '\n'))
}

func (box Inbox) appendLine(line []byte) error {
	dir := filepath.Dir(box.entriesFile)
	if err := file.MakeDir(dir); err != nil {
		return err
	}
	entries, err := os.OpenFile(box.entriesFile, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer entries.Close()
	size, err := entries.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	// A last line that was cut short must not swallow this one.
	last := make([]byte, 1)
	if _, err := entries.ReadAt(last, size-1); err == nil && last[0] != '\n' {
		line = append([]byte("\n"), line...)
	}
	if size+int64(len(line)) > MaxFileSize {
		return file.TooLarge("with this entry, "+box.entriesFile, MaxFileSize)
	}
	if _, err := entries.Write(line); err != nil {
		// Half a line, as a full disk leaves, would keep OpenAlice from showing any.
		return errors.Join(err, entries.Truncate(size))
	}
	return errors.Join(entries.Sync(), file.Sync(dir))
}

// Mark makes an entry read or unread, and returns its ReadAt.
func (box Inbox) Mark(ctx context.Context, id string, read bool) (readAt int64, err error) {
	entries, err := box.open()
	if err != nil {
		return 0, err
	}
	defer entries.Close()
	if _, err := entries.find(ctx, id); err != nil {
		return 0, err
	}
	if read {
		readAt = time.Now().UnixMilli()
	}
	return readAt, box.setReadTime(id, readAt)
}

// Delete replaces the file with one that lacks an entry's line, and has every other byte.
func (box Inbox) Delete(ctx context.Context, id string) error {
	version := file.VersionOf(box.entriesFile)
	entries, err := box.open()
	if err != nil {
		return err
	}
	defer entries.Close()
	deleted, err := entries.find(ctx, id)
	if err != nil {
		return err
	}
	if err := version.Replace(func(w io.Writer) error {
		_, err := io.Copy(w,
			io.MultiReader(io.NewSectionReader(entries, 0, deleted.start),
				io.NewSectionReader(entries, deleted.end, entries.size-deleted.end)))
		return err
	}); err != nil {
		return err
	}
	_ = box.setReadTime(id, 0) // the entry is gone, and a mark that is left does no harm
	return nil
}
