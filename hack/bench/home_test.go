package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"alicectl/probe"
	"alicectl/testenv/seat"
)

// fillHome writes 200 Workspaces, 5,000 Issues and 100,000 Inbox entries, times scale. All but the newest entries are read.
func fillHome(s *seat.Seat, scale int) {
	home := s.Home + "/.openalice"
	workspaces, entries := 200*scale, 100_000*scale
	var rows []string
	for w := range workspaces {
		dir := fmt.Sprintf("%s/workspaces/workspaces/ws-%d", home, w)
		rows = append(rows, fmt.Sprintf(`{"id":"ws-%d","tag":"tag-%d","dir":%q,"createdAt":"2026-01-02T03:04:05.000Z"}`, w, w, dir))
		for i := range 25 {
			s.Write(fmt.Sprintf("%s/.alice/issues/issue-%d.md", dir, i), fmt.Sprintf(
				"---\ntitle: \"Review: earnings of company %d\"\nstatus: in_progress\npriority: high\nassignee: \"@new-then-resume\"\nwhen:\n  kind: cron\n  cron: 0 9 1 6 *\n---\n\n%s",
				w*25+i, strings.Repeat("Read the call, and note what has changed in margins and guidance.\n", 15)))
		}
	}
	s.Write(home+"/workspaces/workspaces.json", `{"version":1,"workspaces":[`+strings.Join(rows, ",")+"]}")
	var lines strings.Builder
	var read []string
	for n := range entries {
		id := fmt.Sprintf("%08x-e615-4f69-aa43-a96563b6b4ef", n)
		fmt.Fprintf(&lines, `{"workspaceId":"ws-%d","workspaceLabel":"tag","body":%q,"id":%q,"ts":%d}`+"\n",
			n%workspaces, strings.Repeat("The **report** is ready. ", 12), id, 1790000000000+n)
		if n < entries-20 && n < 500_000 { // the read state has a limit
			read = append(read, fmt.Sprintf("\n    %q: 1790000000000", id))
		}
	}
	s.Write(home+"/data/inbox/entries.jsonl", lines.String())
	s.Write(home+"/data/inbox/read-state.json", `{"version":1,"read":{`+strings.Join(read, ",")+"}}")
}

// peakMiB is the most memory that the Runtime has had resident, where Linux tells.
func peakMiB(s *seat.Seat) float64 {
	status, _ := os.ReadFile("/proc/" + s.Must("status", "--json").Field("result.status.componentDetail.alice.pid") + "/status")
	var kiB float64
	_, after, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(after, &kiB)
	return kiB / 1024
}

// get times one request, which must succeed.
func (r *series) get(b *testing.B, address string) {
	b.Helper()
	began := time.Now()
	if err := probe.URL(b.Context(), address); err != nil {
		b.Fatal(err)
	}
	r.times = append(r.times, time.Since(began))
}

// BenchmarkLargeHome times whole commands, each the first of its kind to a Runtime that has just started.
func BenchmarkLargeHome(b *testing.B) {
	for _, scale := range []int{1, 10} {
		b.Run("x"+strconv.Itoa(scale), func(b *testing.B) {
			s := newSeat(b)
			fillHome(s, scale)
			var inbox, board, overview series
			var peak float64
			for b.Loop() {
				s.Must("up")
				inbox.run(b, s, "alicectl", "exec", "alice", "inbox", "list")
				board.run(b, s, "alicectl", "exec", "alice", "issue", "list")
				overview.get(b, s.Must("status", "--json").Field("result.status.endpoints.web")+"/api/overview")
				peak = max(peak, peakMiB(s))
				s.Must("down")
			}
			s.Must("up")
			if listed := s.Must("exec", "alice", "issue", "list").Stdout; strings.Count(listed, `"title"`) != 5000*scale {
				b.Fatalf("the board is not whole: %.300s", listed)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(inbox.ms(), "inbox-ms")
			b.ReportMetric(board.ms(), "board-ms")
			b.ReportMetric(overview.ms(), "overview-ms")
			b.ReportMetric(peak, "runtime-MiB")
		})
	}
}
