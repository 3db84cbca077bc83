package api

import (
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestALocationIsShownWithoutItsPassword(t *testing.T) {
	for location, want := range map[string]string{
		"rest:https://ada:s3cret@host:8000/lab":        "rest:https://ada:***@host:8000/lab",
		"rest:https://ada@example.com:s3cret@host/lab": "rest:https://ada@example.com:***@host/lab",
		"rest:https://ada:s3/c:r@et@host/lab":          "rest:https://ada:***@host/lab",
		"rest:https://ada@host:8000/lab":               "",
		"sftp://ada@host:2222//srv/lab":                "",
		"sftp:ada@host:/srv/lab":                       "",
		"s3:https://host:9000/bucket":                  "",
		"/srv/backups:old/ada@home":                    "",
	} {
		if want == "" {
			want = location
		}
		if got := (Repository{Location: location}).String(); got != want {
			t.Errorf("%s is shown as %s, want %s", location, got, want)
		}
	}
}

// FuzzLocation checks that whatever restic would take for a location's password is not shown.
func FuzzLocation(f *testing.F) {
	f.Add("ada", "s3cret", "host/lab")
	f.Add("ada@example.com", "a@b:c", "[::1]:8000/a@b")
	f.Fuzz(func(t *testing.T, user, password, rest string) {
		const mark = "MARK"
		address := "https://" + user + ":" + mark + password + "@" + rest
		parsed, err := url.Parse(address)
		if err != nil || strings.Count(address, mark) > 1 {
			return
		}
		taken, _ := parsed.User.Password()
		if shown := (Repository{Location: "rest:" + address}).String(); strings.Contains(taken, mark) && strings.Contains(shown, mark) {
			t.Fatalf("%s is shown as %s", address, shown)
		}
	})
}

func TestARetentionWithNoPositiveCountKeepsEveryBackup(t *testing.T) {
	good := BackupRecord{CreatedAt: time.Now(), Complete: true}
	for _, keep := range []Retention{{}, {Last: -1}, {Daily: -7, Monthly: -1}} {
		if expired := keep.Expired(good, []BackupRecord{good}, time.UTC); len(expired) > 0 {
			t.Errorf("%#v, which reads %q, deletes %d of 2", keep, keep, len(expired))
		}
	}
}
