// Package transfer moves a project's home: to another machine, into a backup file, or out of one.
// The agents read and write the home. This package plans, carries the bytes, and encrypts and decrypts.
// Surfaces make these changes through the operations of package op.
package transfer

import (
	"context"
	"slices"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
)

// scanLimit is how long an agent may take to hash a home.
const scanLimit = 12 * time.Hour

// Result is a transfer that has been done.
type Result struct {
	// Plan is the one that was carried out. It is made again if the source had to be stopped.
	Plan Plan
	api.TransferResult
	SourceStopped bool
}

// Apply carries out a plan whose source is stopped. Progress comes in events of api.EventTransfer.
func Apply(ctx context.Context, o *origin.Origin, plan Plan, watch api.Watcher) (done Result, err error) {
	if err := api.Blocked(plan.Blockers); err != nil {
		return done, err
	}
	request := plan.request
	done.Plan = plan
	done.TransferResult, err = pipeAgents(ctx, o, plan, watch.Serialized())
	if err != nil {
		hint := "run the same command again; it sends only what is missing"
		if plan.RetiresSource {
			hint += ". The source may already be retired, if the transfer had nearly finished"
		}
		return done, withRetryHint(ctx, err, hint)
	}
	if receipt := done.Receipt; receipt.TransferID != plan.TransferID || receipt.DestinationHome != plan.Destination.Home ||
		receipt.Files != plan.Portable.Files || receipt.Bytes != plan.Portable.Bytes {
		return done, fault.Errorf(fault.CodeInvalidResponse, "the receipt from %s does not match the plan", request.To.Name())
	}
	for _, warning := range slices.Concat(plan.warnings, arrivalWarnings(done.TransferResult)) {
		watch.Notice(fault.Advice{}, "%s", warning)
	}
	if plan.RetiresSource {
		if pair, _, err := o.Default(ctx); err == nil && o.IsProject(ctx, pair, request.From.Machine, plan.Source.Key) {
			use := fault.Command("project", "use", request.To.Selector()+"/"+plan.Destination.Key)
			watch.Notice(fault.Advice{Next: []fault.Action{use}}, "the Default is still %s, which is now retired", pair)
		}
	}
	return done, nil
}

// pipeAgents joins the two agents, which then talk to each other.
func pipeAgents(ctx context.Context, o *origin.Origin, plan Plan, watch api.Watcher) (api.TransferResult, error) {
	request := plan.request
	request.Destination.Home = plan.Destination.Home
	var sender *stream[api.Sent]
	var workers sync.WaitGroup
	workers.Go(func() {
		sender = startStream(ctx, o, request.From.Machine, api.MethodSend, api.SendParams{
			ScanParams: request.scanParams(), Digest: plan.digest,
			TransferID: plan.TransferID, Repeat: plan.Arrived, Retire: plan.RetiresSource,
			To:        api.Place{Machine: request.To.Key, Project: plan.Destination.Key, Home: plan.Destination.Home},
			Operation: NewAttempt(o),
		}, watch)
	})
	receiver := startStream(ctx, o, request.To, api.MethodReceive,
		api.ReceiveParams{Destination: request.Destination, TransferID: plan.TransferID, Operation: NewAttempt(o)}, watch)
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
		abort = receiver.err != nil
	}
	_, sendErr := sender.finish(abort) // first, so that it gets the receiver's final message
	received, receiveErr := receiver.finish(abort)
	workers.Wait()
	if receiveErr == nil {
		return received, nil // the home is published only after the source has finished
	}
	return received, firstCause(receiveErr, sendErr)
}
