package dated

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"alicectl/agent/api"
)

// FuzzNames checks that a series names its archives inside its directory, and that retention deletes no file that it would not have named.
func FuzzNames(f *testing.F) {
	f.Add("box", "lab", ".2025-01-01T023000Z.tar.zst", uint32(0), true)
	f.Add("../b.*", "../x", ".2025-01-01T023000Z.incomplete.tar.zst.age", uint32(1<<31), false)
	f.Add("", "lab", ".without-credentials.2025-01-01T023000Z.tar.zst", uint32(7), true)
	f.Add("caf\xe9", "lab", ".2025-01-01T023000Z.tar.zst\n", uint32(7), true)
	dir := filepath.Join(f.TempDir(), "absent")
	f.Fuzz(func(t *testing.T, machine, key, ending string, seconds uint32, complete bool) {
		series, made := SeriesOf(dir, machine, api.Contents{Source: api.SourceProject{Key: key}}), time.Unix(int64(seconds), 0)
		path := series.Path(made, complete, false)
		newest := filepath.Base(path)
		read := series.parse([]string{newest})
		if filepath.Dir(path) != dir || len(read) != 1 || !read[0].CreatedAt.Equal(made) || read[0].Complete != complete {
			t.Fatalf("%s is read as %+v", path, read)
		}
		other := series.prefix + ending
		expired := series.expired([]string{newest, other, ending}, newest, api.Retention{Last: 1})
		if slices.Contains(expired, newest) {
			t.Fatalf("the new %s is deleted", newest)
		}
		for _, old := range series.parse(expired) {
			named := series.Path(old.CreatedAt, old.Complete, strings.HasSuffix(old.Location, ".age"))
			if filepath.Base(named) != old.Location || (old.Complete && !complete) {
				t.Fatalf("%q is deleted for %s", old.Location, newest)
			}
		}
	})
}
