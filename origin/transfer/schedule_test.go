package transfer

import (
	"encoding/json"
	"strings"
	"testing"

	"alicectl/agent/api"
)

func TestWhenAScheduleIsCarried(t *testing.T) {
	repository := func(location string, env ...string) *api.BackupSchedule {
		return &api.BackupSchedule{When: "6h", Repository: &api.Repository{Location: location, Passphrase: "s3cret", Env: env}}
	}
	start := Request{Start: true}
	for name, test := range map[string]struct {
		schedule           *api.BackupSchedule
		request            Request
		untrusted, carried bool
		runnable           int
	}{
		"storage and its keys":       {repository("s3:host/bucket", "AWS_SECRET_ACCESS_KEY=s3cret"), start, true, true, 0},
		"archives":                   {&api.BackupSchedule{When: "6h", Directory: "/mnt/b"}, start, true, true, 0},
		"a program, from a server":   {repository("rclone:remote:b"), start, true, false, 1},
		"a variable, from a server":  {repository("/mnt/b", "RESTIC_PASSWORD_COMMAND=s3cret"), start, true, false, 1},
		"a program, which is agreed": {repository("sftp:host:b"), start, false, true, 1},
		"no start":                   {repository("/mnt/b"), Request{}, false, false, 0},
		"no credentials":             {repository("/mnt/b"), Request{Start: true, WithoutCredentials: true}, false, false, 0},
	} {
		plan := Plan{request: test.request, SwitchedOff: test.untrusted}
		plan.addSchedule(test.schedule, nil)
		shown, err := json.Marshal(plan)
		if (plan.schedule != nil) != test.carried || (len(plan.Warnings()) == 0) != test.carried || len(plan.Runnable) != test.runnable ||
			err != nil || strings.Contains(string(shown), "s3cret") {
			t.Errorf("%s: %s, %v", name, shown, err)
		}
	}
}
