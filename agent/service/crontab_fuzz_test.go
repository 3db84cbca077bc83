package service

import (
	"strings"
	"testing"
)

// FuzzCrontab checks that adding and removing a service's lines leaves the user's own as they were, and that no cron cuts ours short.
func FuzzCrontab(f *testing.F) {
	const program = "/home/ada/openalice-1"
	f.Add("MAILTO=ada\n\n0 2 * * * backup %d # mine", program)
	f.Add("\xff\r\n"+cronLines(program)[2]+"\n#"+cronLines(program)[1], program)
	f.Add("", `/home/50% #1/it's \n/openalice-1`)
	f.Fuzz(func(t *testing.T, table, program string) {
		if !Writable(program) {
			return
		}
		ours := cronLines(program)
		for _, job := range ours[1:] {
			if strings.ContainsAny(job, "%#\n") {
				t.Fatalf("a cron would end %q early", job)
			}
		}
		enabled := withLines(table, ours)
		if !hasLines(enabled, ours) || withLines(enabled, ours) != enabled {
			t.Fatalf("%q became %q", table, enabled)
		}
		before, after := withoutLines(table, ours), withoutLines(enabled, ours)
		if hasLines(after, ours) || (after != before && after != before+"\n") {
			t.Fatalf("%q became %q, and then %q", table, enabled, after)
		}
	})
}
