package main

import (
	"context"
	"fmt"
	"time"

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

// project has one Workspace, if it is running.
type project struct {
	key, workspace string
	issues, inbox  []string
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
			{"macro", "rates", []string{"Summarise the central bank's minutes", "Rebuild the yield-curve sheet"}, []string{
				"# Weekly review\n\nNo position changed. Two Issues are open.",
				"# Auction notes from Tokyo\n\nDemand at the ten-year 国債 auction was in line with the last three.",
				"# The curve steepened overnight\n\n" +
					"Two-year yields fell and ten-year yields held, so the spread is at its widest this month.\n\n" +
					"## What I would do\n\n- Keep the position as it is.\n- Look again after Thursday's inflation figures.\n\n" +
					"This entry is made up, like everything in the demo.",
			}},
			{"earnings", "chips", []string{"Read the quarterly call"}, []string{"# Margins held\n\nGuidance is unchanged."}},
			{key: "backtest"},
		}},
		{"tokyo", slowRoundTrip, []project{
			{"asia-open", "futures", []string{"Watch the opening auction"}, []string{"# A quiet open\n\nVolume is under its average."}},
			{key: "fx-carry"},
		}},
		{"garage-pi", 30 * time.Millisecond, []project{
			{"paper", "ideas", []string{"Try the momentum screen"}, []string{"# The screen found four names\n\nNone is liquid enough."}},
		}},
	}
}

// populate starts and registers the machines, and returns the link to the one that drops out.
func populate(ctx context.Context, tb *faketb.TB, user *testuser.User) (last *shape.Proxy) {
	var shaped string
	for _, m := range demoMachines() {
		server := user.Machine(sshd.Options{Alias: m.name})
		user.Must("machine", "add", m.name, "--label", m.name, "--yes")
		for _, p := range m.projects {
			if ctx.Err() != nil {
				return nil
			}
			fmt.Printf("  %s/%s\n", m.name, p.key)
			p.create(user, m.name)
		}
		last = shape.Start(tb, server.Address(), m.roundTrip)
		shaped += server.HostBlock(m.name, server.Via(last.Port)...) + "\n"
	}
	// The links are slowed only now, so that setting up is quick.
	user.Write(user.SSHConfig, shaped)
	user.Must("project", "use", "frankfurt/macro")
	return last
}

func (p project) create(user *testuser.User, machine string) {
	user.Must("--machine", machine, "create", "alice-project", "--name", p.key, "--home", "~/"+p.key, "--yes")
	if p.workspace == "" {
		return
	}
	run := func(args ...string) {
		user.Must(append([]string{"--machine", machine, "--project", p.key}, args...)...)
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
