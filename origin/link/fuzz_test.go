package link

import (
	"strings"
	"testing"
)

// FuzzReport checks that a script's report is read whole, whatever the login
// shell printed before it, and that noise alone gives no path that is relative or holds a line break.
func FuzzReport(f *testing.F) {
	f.Add("Welcome!\r\n", "home/ada/a:b c")
	f.Add(reportStart+"missing:Linux x86_64:/tmp"+reportEnd+"\n", "a"+reportEnd)
	f.Fuzz(func(t *testing.T, noise, path string) {
		if got := parseReport(noise); got != (report{}) && (!strings.HasPrefix(got.path, "/") || strings.Contains(got.path, "\n")) {
			t.Fatalf("%q gave %+v", noise, got)
		}
		if strings.Contains(path, "\n") || strings.Contains(path+reportEnd, reportStart) || len(path) > 4000 {
			return
		}
		want := report{outcome: outcomeStarting, platform: Platform{"linux", "amd64"}, path: "/" + path}
		if got := parseReport(noise + reportStart + "starting:Linux x86_64:/" + path + reportEnd + "\n"); got != want {
			t.Fatalf("after %q, got %+v, want %+v", noise, got, want)
		}
	})
}
