package transfer

import (
	"context"
	"crypto/sha256"

	"alicectl/agent/api"
	"alicectl/agent/snapshot"
)

// Entries reads all that would travel, for its checksums. A sparse file has none, since its holes could take hours.
func (p *Pack) Entries(ctx context.Context) ([]api.Entry, error) {
	w := p.newWalker()
	list := entryList{map[string]api.Entry{}, make([]byte, bufferSize)}
	if _, err := snapshot.NewCopy(list).Pass(ctx, w.snapshotSource()); err != nil {
		return nil, err
	}
	entries := sortedByPath(list.entries)
	for i := range entries {
		entries[i].Transform = w.transforms[entries[i].Path]
	}
	return entries, nil
}

// entryList is a snapshot.Target that keeps only a description.
type entryList struct {
	entries map[string]api.Entry
	buffer  []byte
}

func (l entryList) Put(ctx context.Context, item snapshot.Item, content *snapshot.Content) error {
	if item.Kind == api.KindFile && item.Holes == 0 {
		h := sha256.New()
		if err := copyExactly(ctx, h, content, item.Size, l.buffer, nil); err != nil {
			return err
		}
		item.SHA256 = checksum(h)
	}
	l.entries[item.Path] = item.Entry
	return nil
}

func (l entryList) Remove(_ context.Context, name string) error {
	delete(l.entries, name)
	return nil
}
