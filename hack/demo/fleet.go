package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"alicectl/agent/api"
	"alicectl/probe"
	"alicectl/testenv/faketb"
	"alicectl/testenv/need"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

const (
	slowRoundTrip = 180 * time.Millisecond
	upFor         = 25 * time.Second
	downFor       = 25 * time.Second
)

// project runs a stand-in for OpenAlice if it has a broker, and the built-in Runtime if it has a Workspace. Otherwise it is stopped.
type project struct {
	key, workspace string
	issues, inbox  []string
	broker         *broker
}

type machine struct {
	name      string
	roundTrip time.Duration
	projects  []project
}

// demoMachines ends with the machine that drops out. All their content is made up.
func demoMachines() []machine {
	return []machine{
		{"frankfurt", 12 * time.Millisecond, []project{
			{key: "macro", broker: &broker{accounts: []string{"Bonds", "Equities"}, mode: api.TradingPro, state: "staged", guarded: true}},
			{key: "earnings", broker: &broker{accounts: []string{"Options"}, mode: api.TradingReadonly}},
			{key: "research", workspace: "rates", issues: []string{"Summarise the central bank's minutes", "Rebuild the yield-curve sheet"}, inbox: []string{
				"# Weekly review\n\nNo position changed. Two Issues are open.",
				"# Auction notes from Tokyo\n\nDemand at the ten-year 国債 auction was in line with the last three.",
				"# The curve steepened overnight\n\n" +
					"Two-year yields fell and ten-year yields held, so the spread is at its widest this month.\n\n" +
					"## What I would do\n\n- Keep the position as it is.\n- Look again after Thursday's inflation figures.\n\n" +
					"This entry is made up, like everything in the demo.",
			}},
			{key: "backtest"},
		}},
		{"tokyo", slowRoundTrip, []project{
			{key: "asia-open", broker: &broker{accounts: []string{"Futures"}, mode: api.TradingPro, state: "offline", guarded: true}},
			{key: "fx-carry"},
		}},
		{"garage-pi", 30 * time.Millisecond, []project{
			{
				key: "paper", workspace: "ideas", issues: []string{"Try the momentum screen"},
				inbox: []string{"# The screen found four names\n\nNone is liquid enough."},
			},
		}},
	}
}

// populate starts and registers the machines, and returns the link to the one that drops out.
func populate(ctx context.Context, tb *faketb.TB, user *testuser.User) (last *shape.Proxy) {
	var shaped string
	checkout, pager := user.Checkout("openalice"), startPager(tb)
	for _, m := range demoMachines() {
		server := user.Machine(sshd.Options{Alias: m.name})
		user.Must("machine", "add", m.name, "--label", m.name, "--yes")
		for _, p := range m.projects {
			if ctx.Err() != nil {
				return nil
			}
			fmt.Printf("  %s/%s\n", m.name, p.key)
			p.create(user, server, checkout)
		}
		user.Must("--machine", m.name, "alerts", "add", "phone", "--url", pager, "--format", "json")
		last = shape.Start(tb, server.Address(), m.roundTrip)
		shaped += server.HostBlock(m.name, server.Via(last.Port)...) + "\n"
	}
	user.Must("project", "backup", "frankfurt/macro", "--output", user.Home+"/backups/", "--no-encrypt", "--yes")
	// The links are slowed only now, so that setting up is quick.
	user.Write(user.SSHConfig, shaped)
	user.Must("project", "use", "frankfurt/macro")
	return last
}

func (p project) create(user *testuser.User, server *sshd.Server, checkout string) {
	user.Must("--machine", server.Alias, "create", "alice-project", "--name", p.key, "--home", "~/"+p.key, "--yes")
	run := func(args ...string) {
		user.Must(append([]string{"--machine", server.Alias, "--project", p.key}, args...)...)
	}
	if p.broker != nil {
		p.broker.prepare(user, filepath.Join(server.Home, p.key))
		run("config", "set", "appDir", checkout)
		p.broker.start(run)
	}
	if p.workspace == "" {
		return
	}
	run("up")
	if need.Find("git") == "" {
		return // a Workspace is a git repository
	}
	run("exec", "alice", "workspace", "create", "--tag", p.workspace)
	for _, title := range p.issues {
		run("exec", "alice", "issue", "create", "--workspace", p.workspace, "--title", title)
	}
	for _, body := range p.inbox {
		run("exec", "alice", "inbox", "push", "--workspace", p.workspace, "--body", body)
	}
}

// dropOut cuts and restores a link in turn, until ctx ends.
func dropOut(ctx context.Context, link *shape.Proxy) {
	for probe.Pause(ctx, upFor) == nil {
		link.Freeze()
		link.Cut()
		_ = probe.Pause(ctx, downFor) // thaw the link even if ctx has ended
		link.Thaw()
	}
}
