package restic

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// FuzzSnapshotList checks that no list makes retention delete the new snapshot or another home's, or pass restic anything but an id.
func FuzzSnapshotList(f *testing.F) {
	const tags = `"hostname":"box","tags":["alicectl","project=lab","home=1"`
	f.Add([]byte(`[{"short_id":"0000000a","time":"2026-01-02T03:04:05Z",`+tags+`]},`+
		`{"short_id":"0000000b","time":"2026-01-01T03:04:05+01:00",`+tags+`]},`+
		`{"short_id":"0000000c","original":"0000000d00","time":"2026-01-03T03:04:05Z",`+tags+`,"incomplete"]},`+
		`{"short_id":"0000000d",`+tags+`]},{"short_id":"0000000e","tags":["home=2"]}]`), 1, 0)
	f.Add([]byte("created new cache in /home/ada\n"+`[{"short_id":"--dry-ru"}]`), 0, 2)
	f.Fuzz(func(t *testing.T, output []byte, last, daily int) {
		all, _ := parseSnapshots(output, "/repo")
		byID := map[string]Snapshot{}
		for _, one := range all {
			if _, repeated := byID[one.Snapshot]; repeated {
				return // restic's ids are hashes
			}
			if byID[one.Snapshot] = one; !isID(one.Snapshot) {
				t.Fatalf("%q is listed", one.Snapshot)
			}
		}
		for _, made := range all {
			for _, id := range Expired(all, made.Snapshot, api.Retention{Last: last, Daily: daily}, made.CreatedAt.Location()) {
				old := byID[id]
				isOthers := old.Identity != made.Identity || old.Host != made.Host || old.Project != made.Project
				if id == made.Snapshot || isOthers || (old.Good() && !made.Good()) {
					t.Fatalf("%+v is deleted for %+v", old, made)
				}
			}
		}
		if chosen, err := Choose(all, api.SnapshotChoice{}, ""); err == nil && !chosen.Good() {
			t.Fatalf("%+v is chosen", chosen)
		}
	})
}

// FuzzProgress checks that what a backup is said to have stored does not depend on how restic's output was cut into writes.
func FuzzProgress(f *testing.F) {
	f.Add([]byte(`{"message_type":"status","files_done":1,"bytes_done":5}`+"\n\x1b[2K"+
		`{"message_type":"summary","snapshot_id":"0123456789ab","data_added":7}`+"\n"), uint8(3))
	f.Fuzz(func(t *testing.T, output []byte, size uint8) {
		var whole, pieces progress
		_, err := whole.Write(output)
		for piece := range slices.Chunk(output, int(size)+1) {
			_, failure := pieces.Write(piece)
			err = errors.Join(err, failure)
		}
		if err != nil || whole.Stored != pieces.Stored || len(whole.ID) > shortID {
			t.Fatalf("got %+v at once and %+v in pieces, %v", whole.Stored, pieces.Stored, err)
		}
	})
}

// FuzzErrorText checks that no secret reaches an error, whatever restic says around it.
func FuzzErrorText(f *testing.F) {
	f.Add("Fatal: unable to open ", ": 403 Forbidden\n", uint8(0))
	f.Add("Is there a repository at the following location?\n", "\n", uint8(3))
	r := Repository{Repository: api.Repository{
		Location: "rest:https://ada@example.com:ONE%2F1@host/lab", Passphrase: "TWO 2\n", Env: []string{"B2_ACCOUNT=THREE+3"},
	}}
	secrets := []string{r.Location, "ONE%2F1", "ONE/1", "TWO 2", "TWO+2", "TWO%202", "THREE+3", "THREE%2B3"}
	hasSecret := func(text string) bool {
		return slices.ContainsFunc([]string{"ONE", "TWO", "THREE"}, func(word string) bool { return strings.Contains(text, word) })
	}
	f.Fuzz(func(t *testing.T, before, after string, which uint8) {
		if hasSecret(before + " " + after) {
			return
		}
		said := before + secrets[int(which)%len(secrets)] + after
		if failure := fault.AsError(r.explain(t.Context(), said, errors.New("exit status 1"))); hasSecret(failure.Message + " " + failure.Hint) {
			t.Fatalf("%q became %q", said, failure.Message)
		}
	})
}
