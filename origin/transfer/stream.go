package transfer

import (
	"context"
	"errors"
	"io"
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

// Upload makes a piped request, and sends it the content that open returns. open may first read what the agent has to say.
// It is not called if the agent answers without a pipe.
func Upload[Params, Result any](
	ctx context.Context, o *origin.Origin, to origin.Machine, method api.Method[Params, Result], params Params, watch api.Watcher,
	open func(pipe io.Reader) (io.Reader, error),
) (Result, error) {
	receiver := startStream(ctx, o, to, method, params, watch)
	var sendErr error
	if receiver.pipe != nil {
		sendErr = sendAll(receiver.pipe, open, receiver.done)
	}
	result, err := receiver.finish(sendErr != nil)
	if err != nil {
		err = firstCause(sendErr, err)
	}
	return result, err
}

// sendAll fails only if the content cannot be opened or read. If the receiver stops listening, its own answer says why.
func sendAll(pipe *api.Striped, open func(io.Reader) (io.Reader, error), answered <-chan struct{}) error {
	finished := make(chan struct{})
	defer close(finished)
	go func() {
		select {
		case <-answered:
			pipe.Close()
		case <-finished:
		}
	}()
	content, err := open(pipe)
	if err != nil {
		return err
	}
	buffer := make([]byte, api.StripeSize)
	for {
		n, err := content.Read(buffer)
		if _, writeErr := pipe.Write(buffer[:n]); writeErr != nil || errors.Is(err, io.EOF) {
			_ = pipe.CloseWrite() // a broken link shows in the answer
			return nil
		}
		if err != nil {
			return err
		}
	}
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

// NewAttempt names one attempt in a machine's history.
func NewAttempt(o *origin.Origin) api.Operation {
	return api.Operation{ID: origin.NewOperationID().String(), Actor: o.Actor()}
}
