// Package transfer moves a project's home: to another machine, into a backup file, or out of one.
// The agents read and write the home. This package plans, carries the bytes, and encrypts and decrypts.
// Surfaces make these changes through the operations of package op.
package transfer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe/health"
)

// scanLimit is how long an agent may take to hash a home.
const scanLimit = 12 * time.Hour

// Result is a transfer that has been done.
type Result struct {
	Plan Plan
	api.TransferResult
	// Source is what became of the source.
	Source api.Sent
	// Started says that the project runs at the destination, and DefaultMoved that it has become the Default.
	Started, DefaultMoved bool
}

// Apply carries out a plan, up to the publishing of the new home. Progress comes in events of api.EventTransfer.
func Apply(ctx context.Context, o *origin.Origin, plan Plan, idle api.Idle, watch api.Watcher) (done Result, err error) {
	if err := api.Blocked(plan.Blockers); err != nil {
		return done, err
	}
	done.Plan = plan
	for _, missing := range plan.MissingPacks { // with --yes --json nobody has seen the plan, and nothing has been stopped yet
		watch.Important(fault.Advice{}, "%s", missing)
	}
	done.TransferResult, done.Source, err = pipeAgents(ctx, o, plan, idle, watch.Serialized())
	if err != nil {
		return done, explainFailure(ctx, o, plan, err, watch)
	}
	if receipt := done.Receipt; receipt.TransferID != plan.TransferID || receipt.DestinationHome != plan.Destination.Home {
		return done, fault.Errorf(fault.CodeInvalidResponse, "the receipt from %s does not match the plan", plan.request.To.Name())
	}
	done.Plan.RetiresSource = plan.RetiresSource || done.Source.Retired // an account may have been added during the copy
	unsteady := each(done.Contents.Unsteady, "%s has arrived as it was found: %s")
	for _, warning := range slices.Concat(plan.warnings, unsteady, arrivalWarnings(done.TransferResult)) {
		watch.Notice(fault.Advice{}, "%s", warning)
	}
	if warning := switchedOffWarning(done.SwitchedOff); warning != "" {
		watch.Important(fault.Advice{}, "%s", warning)
	}
	return done, nil
}

// Request is what the plan was made for.
func (p Plan) Request() Request { return p.request }

// Command runs the same transfer again, and so finishes it.
func (p Plan) Command() fault.Action {
	r := p.request
	args := []string{
		"project", "transfer", "--from-machine", r.From.Machine.Selector(), "--from", p.Source.Key,
		"--to-machine", r.To.Selector(), "--to-project", p.Destination.Key, "--to-home", p.Destination.Home,
	}
	add := func(given bool, flag ...string) {
		if given {
			args = append(args, flag...)
		}
	}
	add(r.Destination.DisplayName != "", "--name", r.Destination.DisplayName)
	add(r.OwnerPolicy != "", "--session-owner-policy", string(r.OwnerPolicy))
	add(r.WithoutCredentials, "--without-credentials")
	add(r.KeepSource, "--keep-source")
	add(r.TrustSource, "--trust-source")
	add(r.StopSource, "--stop-source")
	add(r.Start, "--start")
	return fault.Command(args...)
}

// explainFailure adds how the source stands. It asks, since the failure may have taken the sender's answer with it.
func explainFailure(ctx context.Context, o *origin.Origin, plan Plan, err error, watch api.Watcher) error {
	const again = "run the same command again; it sends only what is missing"
	if failure, ok := errors.AsType[*fault.Error](err); ok && plan.move.Needs != nil {
		suggestInstall(failure, plan.request.To, *plan.move.Needs)
	}
	err = withRetryHint(ctx, err, again)
	if code := fault.CodeOf(err); (!plan.RetiresSource && !plan.SourceRunning) || code == fault.CodeNotIdle || code == api.CodeTransferBlocked {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), afterLimit)
	defer cancel()
	result, unknown := o.Status(ctx, plan.request.From, 0, nil)
	key, status := plan.Source.Key, result.Status
	switch {
	case unknown != nil:
		return fault.Errorf(fault.CodeOf(err), "%w; how project %s stands is not known", err, key).
			WithHint("if it ran, it goes on or starts again by itself, unless it was retired already; in either case, %s", again).
			Try(plan.Command())
	case status.Trading != nil && status.Trading.Role.Successor().Home == plan.Destination.Home:
		return fault.Errorf(fault.CodeOf(err), "%w; project %s is retired already, and the move is not finished", err, key).
			WithHint("nothing trades until it is; %s", again).
			Try(plan.Command())
	case plan.SourceRunning && status.Class != api.ClassRunning:
		watch.Important(fault.Advice{Next: []fault.Action{fault.OnProject("status")}},
			"project %s is not retired, and is %s; it starts again by itself, unless it was stopped with down", key, health.State(status.Class).Word())
	}
	return err
}

// pipeAgents joins the two agents, which then talk to each other.
func pipeAgents(ctx context.Context, o *origin.Origin, plan Plan, idle api.Idle, watch api.Watcher) (api.TransferResult, api.Sent, error) {
	request := plan.request
	request.Destination.Home = plan.Destination.Home
	var sender *stream[api.Sent]
	var workers sync.WaitGroup
	workers.Go(func() {
		sender = startStream(ctx, o, request.From.Machine, api.MethodSend, api.SendParams{
			ScanParams: request.scanParams(), Digest: plan.digest, TransferID: plan.TransferID, Repeat: plan.Arrived,
			StopSource: request.StopSource && plan.SourceRunning, Idle: idle,
			To:        api.Place{Machine: request.To.Key, Project: plan.Destination.Key, Home: plan.Destination.Home},
			Operation: NewAttempt(o),
		}, watch)
	})
	receiver := startStream(ctx, o, request.To, api.MethodReceive,
		api.ReceiveParams{Destination: request.Destination, Move: plan.move, TransferID: plan.TransferID, Operation: NewAttempt(o)}, watch)
	workers.Wait()
	if sender.pipe != nil && receiver.pipe != nil {
		workers.Go(func() { api.Join(ctx, sender.pipe, receiver.pipe) })
	}
	// The sender succeeds only after the receiver has. If either fails first, the other is aborted.
	var abort bool
	select {
	case <-sender.done:
		abort = sender.err != nil
	case <-receiver.done:
		// A sender that has hung up is starting its project again, which may take longer than an abort allows.
		senderHungUp := sender.pipe != nil && receiver.pipe != nil && fault.CodeOf(receiver.err) == api.CodeTransferCut
		abort = receiver.err != nil && !senderHungUp
	}
	sent, sendErr := sender.finish(abort) // first, so that it gets the receiver's final message
	received, receiveErr := receiver.finish(abort)
	workers.Wait()
	if receiveErr == nil {
		return received, sent, nil // the home is published only after the source has finished
	}
	return received, sent, firstCause(receiveErr, sendErr)
}
