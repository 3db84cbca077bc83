package restic

import (
	"errors"
	"strings"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// snapshots are newest first. Each is a day and an hour in March, with a letter if it is incomplete (x),
// without credentials (n), or of another project (p), home (i) or host (h).
func snapshots(list string) (all []Snapshot) {
	for id := range strings.FieldsSeq(list) {
		at, _ := time.Parse("2006-01-02.15", "2026-03-"+id[:5])
		other := func(letter string) string { return map[bool]string{true: "other", false: "lab"}[id[5:] == letter] }
		all = append(all, Snapshot{Identity: other("i"), BackupRecord: api.BackupRecord{
			CreatedAt: at, Snapshot: id, Complete: id[5:] != "x", WithoutCredentials: id[5:] == "n", Project: other("p"), Host: other("h"),
		}})
	}
	return all
}

func TestRetentionDeletesOnlyThisProjectsSnapshotsAndNoGoodOneForABadOne(t *testing.T) {
	for _, c := range []struct {
		have string
		keep api.Retention
		want string
	}{
		{"18.09 17.09", api.Retention{}, ""},
		{"18.09 18.02 17.09 17.02 10.02", api.Retention{Daily: 2}, "18.02 17.02 10.02"},
		{"18.09 17.09 15.09 14.09 02.09", api.Retention{Daily: 1, Weekly: 2}, "17.09 14.09 02.09"},
		{"18.09 18.02 17.09", api.Retention{Last: 2, Monthly: 1}, "17.09"},
		{"18.09x 17.09x 16.09 15.09", api.Retention{Daily: 1}, "17.09x"},
		{"18.09 17.09x 17.02 16.09", api.Retention{Daily: 2}, "16.09"},
		{"18.09 17.09p 16.09i 15.09h 14.09n 13.09", api.Retention{Last: 1}, "13.09"},
		{"18.09n 17.09", api.Retention{Last: 1}, ""},
	} {
		all := snapshots(c.have)
		if got := strings.Join(Expired(all, all[0].Snapshot, c.keep, time.UTC), " "); got != c.want {
			t.Errorf("%+v: deletes %q", c, got)
		}
	}
}

func TestTheDefaultSnapshotIsTheLatestGoodOneOfOneProject(t *testing.T) {
	for _, c := range []struct{ have, id, project, identity, want string }{
		{have: "18.09x 17.09n 16.09 15.09", want: "16.09"},
		{have: "18.09x 17.09", id: "18", want: "18.09x"},
		{have: "18.09 18.02", id: "18"},
		{have: "18.09x"},
		{have: ""},
		{have: "18.09i 17.09"},
		{have: "18.09h 17.09"},
		{have: "18.09p 17.09"},
		{have: "18.09p 17.09", project: "lab", want: "17.09"},
		{have: "18.09i 17.09", identity: "lab", want: "17.09"},
	} {
		got, err := Choose(snapshots(c.have), api.SnapshotChoice{ID: c.id, Project: c.project}, c.identity)
		if got.Snapshot != c.want || (c.want == "") != (fault.CodeOf(err) == api.CodeNoSnapshot) {
			t.Errorf("%+v: chose %q: %v", c, got.Snapshot, err)
		}
	}
}

func TestOnlyARepositoryThatIsNotThereIsCalledMissing(t *testing.T) {
	const question = "\nIs there a repository at the following location?\n/repo\n"
	for _, c := range []struct {
		cause string
		code  fault.Code
		hint  string
	}{
		{"stat /repo/config: no such file or directory", api.CodeNoRepository, "mount"},
		{"stat /repo/config: permission denied", api.CodeRepository, "read and write"},
		{"dial tcp 127.0.0.1:9: connect: connection refused", api.CodeRepository, "can reach"},
		{"unexpected HTTP response (401): 401 Unauthorized", api.CodeRepository, "keys"},
		{"x509: certificate signed by unknown authority", api.CodeRepository, "certificate"},
	} {
		repository := Repository{Repository: api.Repository{Location: "/repo"}}
		got := fault.AsError(repository.explain(t.Context(), "Fatal: "+c.cause+question, errors.New("exit status 1")))
		if got.Code != c.code || !strings.Contains(got.Hint, c.hint) || !strings.HasSuffix(got.Message, c.cause) {
			t.Errorf("%s: got %s %q, %q", c.cause, got.Code, got.Message, got.Hint)
		}
	}
}

func TestAMissingResticSaysHowToInstallIt(t *testing.T) {
	_, err := Open(api.Repository{}, []string{"PATH=" + t.TempDir()}, nil)
	if fault.CodeOf(err) != api.CodeProgramMissing || !strings.Contains(fault.AsError(err).Hint, "apt install restic") {
		t.Fatal(err)
	}
}
