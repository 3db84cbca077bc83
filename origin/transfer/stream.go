package transfer

import (
	"context"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
)

// stopGrace is how long a remote agent has to report why it stopped, once it is asked to stop.
const stopGrace = 10 * time.Second

// stream is a running request that has a second connection for bulk data.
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
func startStream[Params, Result any](
	ctx context.Context, o *origin.Origin, machine origin.Machine, method api.Method[Params, Result], params Params, watch api.Watcher,
) *stream[Result] {
	s := &stream[Result]{done: make(chan struct{}), release: func() {}}
	ctx, s.hangUp = context.WithCancel(ctx)
	agent, err := o.ReadyLink(ctx, machine, watch)
	if err != nil {
		s.err = err
		close(s.done)
		return s
	}
	channels := agent.Channels(ctx)
	s.release = channels.Close

	listening, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	if !machine.IsLocal() { // the local agent is this process, which must stay for it anyway
		context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, giveUp) })
	}
	sockets := make(chan string, 1)
	go func() {
		defer close(s.done)
		defer giveUp()
		s.result, s.err = api.Call(listening, agent, method, params, api.CallOptions{HangUp: ctx.Done(), Watch: func(event api.Event) {
			if event.Transfer == nil || event.Transfer.Socket == "" {
				watch.Send(event)
				return
			}
			select {
			case sockets <- event.Transfer.Socket:
			default:
			}
		}})
		if fault.CodeOf(s.err) == fault.CodeLinkLost {
			s.err = fault.Errorf(fault.CodeLinkLost, "the link to %s was lost", machine.Name())
		}
	}()
	select {
	case <-s.done:
	case socket := <-sockets:
		if s.pipe, err = channels.Join(ctx, socket); err != nil {
			s.hangUp()
			<-s.done
			s.err = firstCause(s.err, err)
		}
	}
	return s
}

// finish waits for the answer, having first asked the agent to stop if abort is set.
func (s *stream[Result]) finish(abort bool) (Result, error) {
	if abort {
		s.hangUp()
	}
	<-s.done
	s.hangUp()
	if s.pipe != nil {
		s.pipe.Close()
	}
	s.release()
	return s.result, s.err
}

// firstCause picks the error that caused a failure. A cut or a cancellation is usually the result of another error, so it is
// picked last.
func firstCause(errs ...error) (secondary error) {
	for _, err := range errs {
		switch code := fault.CodeOf(err); {
		case err == nil:
		case code != api.CodeTransferCut && code != fault.CodeCancelled:
			return err
		case secondary == nil || code == api.CodeTransferCut:
			secondary = err
		}
	}
	return secondary
}

// withRetryHint adds a hint to an interruption or a lost link. It returns any other error unchanged.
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

// serialized lets several requests share a watcher, by passing it one event at a time.
func serialized(watch api.Watcher) api.Watcher {
	var mu sync.Mutex
	return func(event api.Event) {
		mu.Lock()
		defer mu.Unlock()
		watch.Send(event)
	}
}

// newAttempt names one attempt in a machine's history.
func newAttempt(o *origin.Origin) api.Operation {
	op, _ := origin.NewOperation("") // an id that is made up cannot be refused
	return api.Operation{ID: op.ID, Actor: o.Actor()}
}
