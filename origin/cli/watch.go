package cli

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/probe/health"
	"alicectl/probe/notify"
)

// maxUnprinted is how far the webhook can run ahead of output that is not being read.
const maxUnprinted = 4096

func (a *app) watchCommand() *ffcli.Command {
	var webhook string
	var format api.AlertFormat
	var seconds int
	flags := a.flagSet().selectors().all().json().
		text(&webhook, "notify", "post each change to this `URL`, or to the one in @FILE").
		number(&seconds, "interval", 3600, "`SECONDS` between readings (default 2)")
	choice(flags, &format, "format", "what the URL expects, if that cannot be told from it", api.MessageFormats()...)
	return a.define(spec{
		name: "watch", summary: "Print each change of state, health and trading as it happens",
		details: `Print how a project stands, and then each change of its state, health, mode and
trading, until interrupted. A machine that does not answer is tried for as long
as it takes, and its projects are "unknown" meanwhile. With --json, each change
is one line.

--notify also posts each change to a chat or push service, or as JSON to any
other URL. Other users can see a command line, so keep a secret URL in a file and
give --notify @FILE. To be told while this computer is off, use alerts add.`,
		examples: []string{"watch", "watch --all --json", "watch --all --notify @webhook.txt"},
		flags:    flags,
		run: func(ctx context.Context, _ []string) error {
			return a.watchChanges(ctx, webhook, format, time.Duration(seconds)*time.Second)
		},
	})
}

func (a *app) watchChanges(ctx context.Context, webhook string, format api.AlertFormat, interval time.Duration) error {
	notifier, err := a.notifier(ctx, webhook, format)
	if err != nil {
		return err
	}
	options, err := a.watched(ctx)
	if err == nil && notifier != nil {
		err = notifier.Greet(ctx, watchedText(options))
	}
	if err != nil {
		return err
	}
	a.clearProgress()
	var workers sync.WaitGroup
	defer workers.Wait()
	changes := make(chan health.Change, maxUnprinted)
	defer close(changes)
	if notifier != nil {
		a.giveUp = func() {} // go on posting: the full disk that blocks the output may also stop a project
		workers.Go(func() { notifier.Run(ctx) })
	}
	workers.Go(func() {
		warn := sync.OnceFunc(func() { a.errf("%s: warning: the output cannot be written; changes are still posted", a.name) })
		for change := range changes {
			a.drawChange(change)
			if notifier != nil && a.gaveUp() {
				warn()
			}
		}
	})
	options.Interval = interval
	options.OnChange = func(change health.Change) {
		if notifier != nil {
			notifier.Tell(change)
		}
		changes <- change
	}
	var complaint string
	for snapshot := range fleet.NewMonitor(a.origin, options).Follow(ctx) {
		a.flushWarnings()
		if snapshot.Issue == nil {
			complaint = ""
		} else if snapshot.Issue.Message != complaint {
			complaint = snapshot.Issue.Message
			a.explain("warning: ", a.describeError(snapshot.Issue, a.target).warning, nil)
		}
	}
	return nil
}

// watched says what to watch. One project is first asked for from the terminal,
// so that SSH can put its questions and a wrong name fails at once.
func (a *app) watched(ctx context.Context) (options fleet.Options, err error) {
	if a.flags.all {
		machines, err := a.fleet(ctx)
		if err == nil && a.flags.machine != "" {
			options.Machine = machines[0].Key
		}
		return options, err
	}
	target, err := a.resolve(ctx)
	if err != nil {
		return options, err
	}
	switch result, err := a.origin.Status(ctx, target, 0, a.watch); {
	case err == nil:
		target = target.Pinned(result.Status)
	case !origin.IsOutage(err) || target.Selection.Project == "":
		return options, err
	}
	return fleet.Options{Target: &target}, nil
}

func (a *app) notifier(ctx context.Context, webhook string, format api.AlertFormat) (*notify.Notifier, error) {
	if webhook == "" && format != "" {
		return nil, a.usage("--format goes with --notify")
	}
	if webhook == "" {
		return nil, nil
	}
	address, err := a.readURL(ctx, webhook)
	if err != nil {
		return nil, err
	}
	warn := func(event api.Event) { a.errf("%s: warning: %s", a.name, event.Text) }
	return notify.NewNotifier(notify.NotifierOptions{URL: address, Format: format, Watch: warn})
}

func watchedText(options fleet.Options) string {
	if options.Target != nil {
		return options.Target.Name()
	}
	return cmp.Or(options.Machine, "every machine")
}

func (a *app) drawChange(change health.Change) {
	if a.flags.json {
		_ = writeJSON(a, a.stdout, change) // a Change always encodes
		return
	}
	text := change.Text
	if change.Detail != "" {
		text += ": " + change.Detail
	}
	at, _ := time.Parse(time.RFC3339, change.At)
	a.printf("%s  %s  %s", at.Local().Format(time.DateTime), change.ID, text)
}
