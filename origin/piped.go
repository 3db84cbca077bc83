package origin

import (
	"context"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// farewell is how long a remote agent has to say why it stopped, once it is asked to.
const farewell = 10 * time.Second

// piped is a request under way that has a connection for bulk data beside it.
type piped[Result any] struct {
	// pipe is nil if the request ended before it had one.
	pipe *api.Striped
	// done is closed once result and err are set.
	done   chan struct{}
	result Result
	err    error

	// hangUp asks the agent to stop, and release frees the channels.
	hangUp  context.CancelFunc
	release func()
}

// startPiped makes the request and joins its lanes. The end of ctx asks the agent to stop. The caller must call finish.
func startPiped[Params, Result any](ctx context.Context, o *Origin, machine Machine, method api.Method[Params, Result], params Params, watch api.Watcher) *piped[Result] {
	p := &piped[Result]{done: make(chan struct{}), release: func() {}}
	ctx, p.hangUp = context.WithCancel(ctx)
	agent, err := o.linkTo(ctx, machine, watch)
	if err == nil {
		err = agent.Ready(ctx)
	}
	if p.err = err; err != nil {
		close(p.done)
		return p
	}
	channels := agent.Channels(ctx)
	p.release = channels.Close

	listening, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	if !machine.IsLocal() { // the local agent is this process, which must stay for it anyway
		context.AfterFunc(ctx, func() { time.AfterFunc(farewell, giveUp) })
	}
	sockets := make(chan string, 1)
	go func() {
		defer close(p.done)
		defer giveUp()
		p.result, p.err = api.Call(listening, agent, method, params, api.CallOptions{HangUp: ctx.Done(), Watch: func(event api.Event) {
			if event.Transfer == nil || event.Transfer.Socket == "" {
				watch.Send(event)
				return
			}
			select {
			case sockets <- event.Transfer.Socket:
			default:
			}
		}})
		if fault.CodeOf(p.err) == fault.CodeLinkLost {
			p.err = fault.Errorf(fault.CodeLinkLost, "the link to %s was lost", machine.Name())
			agent.Close() // so that the next call cannot take it for live
		}
	}()
	select {
	case <-p.done:
	case socket := <-sockets:
		if p.pipe, err = channels.Join(ctx, socket); err != nil {
			p.hangUp()
			<-p.done
			p.err = firstCause(p.err, err)
		}
	}
	return p
}

// finish waits for the answer, having first asked the agent to stop if abort is set.
func (p *piped[Result]) finish(abort bool) (Result, error) {
	if abort {
		p.hangUp()
	}
	<-p.done
	p.hangUp()
	if p.pipe != nil {
		p.pipe.Close()
	}
	p.release()
	return p.result, p.err
}

// firstCause picks, among the errors of one failure, one that is not merely the echo of another.
func firstCause(errs ...error) (echo error) {
	for _, err := range errs {
		switch code := fault.CodeOf(err); {
		case err == nil:
		case code != api.CodeTransferCut && code != fault.CodeCancelled:
			return err
		case echo == nil || code == api.CodeTransferCut:
			echo = err
		}
	}
	return echo
}

// resumable says, of a failure that is nobody's refusal, what the user can do.
func resumable(ctx context.Context, err error, hint string) error {
	switch code := fault.CodeOf(err); {
	case code != api.CodeTransferCut && code != fault.CodeCancelled && code != fault.CodeLinkLost:
		return err
	case ctx.Err() != nil:
		return fault.Errorf(fault.CodeCancelled, "interrupted").WithHint("%s", hint)
	default:
		return fault.Errorf(fault.CodeLinkLost, "%w", err).WithHint("%s", hint)
	}
}

// oneAtATime lets several requests share a watcher.
func oneAtATime(watch api.Watcher) api.Watcher {
	var mu sync.Mutex
	return func(event api.Event) {
		mu.Lock()
		defer mu.Unlock()
		watch.Send(event)
	}
}

// attempt names one try for a machine's history.
func (o *Origin) attempt() api.Operation {
	op, _ := NewOperation("") // an id that is made up cannot be refused
	return api.Operation{ID: op.ID, Actor: o.actor()}
}
