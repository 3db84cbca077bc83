package bench

import (
	"fmt"
	"strconv"
	"strings"

	"alicectl/testenv/testuser"
)

// fillHome writes 200 Workspaces, 5,000 Issues and 100,000 Inbox entries, times scale. All but the newest entries are read.
func fillHome(u *testuser.User, scale int) {
	home := u.Home + "/.openalice"
	workspaces, entries := 200*scale, 100_000*scale
	var rows []string
	for w := range workspaces {
		dir := fmt.Sprintf("%s/workspaces/workspaces/ws-%d", home, w)
		rows = append(rows, fmt.Sprintf(`{"id":"ws-%d","tag":"tag-%d","dir":%q,"createdAt":"2026-01-02T03:04:05.000Z"}`, w, w, dir))
		for i := range 25 {
			u.Write(fmt.Sprintf("%s/.alice/issues/issue-%d.md", dir, i), fmt.Sprintf(
				"---\ntitle: \"Review: earnings of company %d\"\nstatus: in_progress\npriority: high\n"+
					"assignee: \"@new-then-resume\"\nwhen:\n  kind: cron\n  cron: 0 9 1 6 *\n---\n\n%s",
				w*25+i, strings.Repeat("Read the call, and note what has changed in margins and guidance.\n", 15)))
		}
	}
	u.Write(home+"/workspaces/workspaces.json", `{"version":1,"workspaces":[`+strings.Join(rows, ",")+"]}")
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
	u.Write(home+"/data/inbox/entries.jsonl", lines.String())
	u.Write(home+"/data/inbox/read-state.json", `{"version":1,"read":{`+strings.Join(read, ",")+"}}")
}

// largeHome times whole commands, each the first of its kind to a Runtime that has just started.
func largeHome(t trial) {
	u := t.newUser()
	fillHome(u, t.scale)
	var inbox, board series
	var memory float64
	for range t.rounds(7, 3) {
		u.Must("up")
		if listed := t.run(&inbox, u, "alicectl", "exec", "alice", "inbox", "list"); !strings.Contains(listed,
			fmt.Sprintf("%08x-", 100_000*t.scale-1)) {
			t.Fatalf("the newest entry is not on the first page: %.300s", listed)
		}
		if listed := t.run(&board, u, "alicectl", "exec", "alice", "issue", "list"); strings.Count(listed, `"title"`) != 5000*t.scale {
			t.Fatalf("the board is not whole: %.300s", listed)
		}
		pid, _ := strconv.Atoi(u.Must("status", "--json").Field("result.status.componentDetail.alice.pid")) // peak fails for no pid
		memory = max(memory, t.peak(pid).value)
		u.Must("down")
	}
	t.within(t.sized("first page of an Inbox of %d entries", 100_000), inbox.median(), 100)
	t.within(t.sized("board of %d Issues", 5000), board.median(), 500)
	t.within(t.sized("built-in Runtime with those and %d Workspaces: memory", 200), mib(memory), 64)
}
