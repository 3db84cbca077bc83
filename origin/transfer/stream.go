package transfer

import (
	"context"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
)

// stopGrace is how long a remote agent has to say why it stopped, once it is asked to.
const stopGrace = 10 * time.Second

// stream is a request under way that has a connection for bulk data beside it.
type stream[Result any] struct {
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

// startStream makes the request and joins its lanes. The end of ctx asks the agent to stop. The caller must call finish.
func startStream[Params, Result any](ctx context.Context, o *origin.Origin, machine origin.Machine, method api.Method[Params, Result], params Params, watch api.Watcher) *stream[Result] {
	p := &stream[Result]{done: make(chan struct{}), release: func() {}}
	ctx, p.hangUp = context.WithCancel(ctx)
	agent, err := o.ReadyLink(ctx, machine, watch)
	if err != nil {
		p.err = err
		close(p.done)
		return p
	}
	channels := agent.Channels(ctx)
	p.release = channels.Close

	listening, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	if !machine.IsLocal() { // the local agent is this process, which must stay for it anyway
		context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, giveUp) })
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
func (p *stream[Result]) finish(abort bool) (Result, error) {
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

// withRetryHint says, of a failure that is nobody's refusal, what the user can do.
func withRetryHint(ctx context.Context, err error, hint string) error {
	switch code := fault.CodeOf(err); {
	case code != api.CodeTransferCut && code != fault.CodeCancelled && code != fault.CodeLinkLost:
		return err
	case ctx.Err() != nil:
		return fault.Errorf(fault.CodeCancelled, "interrupted").WithHint("%s", hint)
	default:
		return fault.Errorf(fault.CodeLinkLost, "%w", err).WithHint("%s", hint)
	}
}

// serialized lets several requests share a watcher.
func serialized(watch api.Watcher) api.Watcher {
	var mu sync.Mutex
	return func(event api.Event) {
		mu.Lock()
		defer mu.Unlock()
		watch.Send(event)
	}
}

// newAttempt names one try for a machine's history.
func newAttempt(o *origin.Origin) api.Operation {
	op, _ := origin.NewOperation("") // an id that is made up cannot be refused
	return api.Operation{ID: op.ID, Actor: o.Actor()}
}
