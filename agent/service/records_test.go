package service

import (
	"testing"

	"alicectl/agent/api/fault"
)

func TestAFailedStartIsSeenEvenIfTheNextAttemptHasBegun(t *testing.T) {
	t.Parallel()
	starting := Run{ID: "a"}
	failed := Run{ID: "a", Failure: fault.Errorf(fault.CodeFailed, "the first")}
	next := Run{ID: "b", Ready: true, FailedBefore: failed.LastFailure()}
	failedAgain := Run{ID: "b", Failure: fault.Errorf(fault.CodeFailed, "the second"), FailedBefore: failed.LastFailure()}
	for _, test := range []struct {
		name         string
		earlier, now Run
		want         string
	}{
		{"still starting", starting, starting, ""},
		{"failed", starting, failed, "the first"},
		{"failed, and then ready", starting, next, "the first"},
		{"failed before the command", failed, failed, ""},
		{"ready after a failure before the command", failed, next, ""},
		{"restarted long after a failure", next, Run{ID: "c", FailedBefore: next.LastFailure()}, ""},
		{"failed again", failed, failedAgain, "the second"},
		{"a new process", failed, Run{ID: "c"}, ""},
	} {
		records := Records(t.TempDir())
		if err := records.SaveRun(test.now); err != nil {
			t.Fatal(err)
		}
		var got string
		if failure := records.LastRun().FailureSince(test.earlier); failure != nil {
			got = failure.Message
		}
		if got != test.want {
			t.Errorf("%s: the failure is %q, want %q", test.name, got, test.want)
		}
	}
}
