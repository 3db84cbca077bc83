package link

import (
	"cmp"
	"context"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/transport"
)

// Options configure a remote link.
type Options struct {
	Dialer *transport.Dialer
	Builds *Builds
	// Prompter is nil if nothing may be asked.
	Prompter transport.Prompter
	// NoUpload leaves the machine as it is: our agent is used if it is there,
	// else the newest that is, else the link fails with a MissingAgent.
	NoUpload bool
	// Watch receives the progress of an upload, on one of the link's goroutines.
	Watch api.Watcher
	// StartTimeout bounds the login shell and the agent's start. Zero means 30 seconds.
	StartTimeout time.Duration
}

// Remote logs in and starts the agent. It returns without waiting for the
// agent, so that the first request is on its way while the agent starts;
// a failure to install or start it comes from that request, or from Ready.
// The link outlives ctx.
func Remote(ctx context.Context, target transport.Target, options Options) (*Link, error) {
	options.StartTimeout = cmp.Or(options.StartTimeout, 30*time.Second)
	options.Builds.prepare()
	conn, err := options.Dialer.Dial(ctx, target, options.Prompter)
	if err != nil {
		return nil, err
	}
	remote := &remote{Options: options, conn: conn}
	var first *launch
	if err = options.Builds.wait(ctx); err == nil {
		first, err = remote.launch(ctx, startScript(options.Builds, options.NoUpload))
	}
	if err != nil {
		conn.Close()
		return nil, err
	}

	lifetime, end := context.WithCancelCause(context.WithoutCancel(ctx))
	done := make(chan struct{})
	var owner sync.WaitGroup
	link := &Link{conn: conn, startAgent: remote.startAgent, first: first.client,
		ready: make(chan struct{}), done: done, close: func() error {
			end(fault.Errorf(fault.CodeLinkLost, "the link was closed"))
			owner.Wait()
			return nil
		}}
	owner.Go(func() {
		defer conn.Close()
		defer first.client.Close()
		defer close(done)
		remote.run(lifetime, link, first)
	})
	return link, nil
}

// remote starts an agent at the far end of one connection.
type remote struct {
	Options
	conn transport.Conn
}

// startAgent starts one more agent beside the link's own.
func (r *remote) startAgent(ctx context.Context) (api.Duplex, error) {
	process, err := r.conn.Exec(ctx, startScript(r.Builds, true))
	if err != nil {
		return nil, err // and not a nil *transport.Process, which is not a nil Duplex
	}
	return process, nil
}

// run makes a link ready, and returns when it has ended.
func (r *remote) run(ctx context.Context, link *Link, first *launch) {
	agent, err := r.establish(ctx, first)
	link.route = Route{Route: r.conn.Route(), Platform: first.report.platform}
	link.failure = err
	if err != nil {
		close(link.ready)
		return
	}
	defer agent.client.Close()
	link.client, link.route.AgentPath, link.route.Uploaded = agent.client, agent.report.path, agent != first
	close(link.ready)

	defer context.AfterFunc(ctx, func() { agent.client.Close() })()
	// The transport notices a frozen link, so this only has to notice a hung agent. The limit is longer, because an answer
	// may wait behind bulk data or a busy machine.
	limit := r.Dialer.Timing().Stall
	if link.route.Borrowed {
		limit = r.Dialer.Timing().Silence
	}
	agent.client.KeepAlive(limit)
}

// launch is one command that should end in a running agent.
type launch struct {
	process *transport.Process
	client  *api.Client
	// output and report are set by greeting.
	output string
	report report
}

func (r *remote) launch(ctx context.Context, script string) (*launch, error) {
	process, err := r.conn.Exec(ctx, script)
	if err != nil {
		return nil, err
	}
	client, err := newClient(process)
	if err != nil {
		return nil, err
	}
	return &launch{process: process, client: client}, nil
}

// greeting fails with CodeAgentStart only if the command ended and no agent had run.
func (r *remote) greeting(ctx context.Context, l *launch) (err error) {
	limit := r.StartTimeout
	if r.conn.Route().Borrowed { // nothing else would notice that the link is frozen
		limit = min(limit, r.Dialer.Timing().Silence)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		fault.Errorf(fault.CodeLinkLost, "no agent answered on %s within %v", r.conn.Route().Host, limit).
			WithHint("check that `ssh HOST true` ends; a start-up file of the login shell may be waiting for something"))
	defer cancel()
	l.output, err = l.client.Greeting(ctx)
	l.report = parseReport(l.output)
	return err
}
