// Package transfer moves a project's home: to another machine, into a backup file, or out of one.
// The agents read and write the home. This package plans, carries the bytes, and encrypts and decrypts.
package transfer

import (
	"context"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/op"
)

// scanLimit is how long an agent may take to hash a home.
const scanLimit = 12 * time.Hour

// Result is a transfer that has been done.
type Result struct {
	// Plan is the one that was carried out. It is made again if the source had to be stopped.
	Plan Plan
	api.TransferResult
	SourceStopped, SourceRetired bool
}

// Apply carries out a plan. Progress comes in events of api.EventTransfer. If
// it fails or ctx ends, planning and applying the same request sends only what is missing.
func Apply(ctx context.Context, o *origin.Origin, plan Plan, watch api.Watcher) (done Result, err error) {
	if err := api.Blocked(plan.Blockers); err != nil {
		return done, err
	}
	request := plan.request
	if plan.SourceRunning {
		stop := op.Request{Target: request.From, ID: origin.Operation{ID: newAttempt(o).ID}, Watch: watch}
		if _, err := op.Run(ctx, op.Runner{Origin: o}, op.Stop{}, stop); err != nil {
			return done, err
		}
		done.SourceStopped = true
		defer func() {
			if err != nil {
				watch.Notice(fault.Advice{Next: []fault.Action{fault.OnProject("status")}},
					"project %s was stopped for the transfer, and has not been started again", plan.Source.Key)
			}
		}()
		request.StopSource = false
		again, err := NewPlan(ctx, o, request, watch)
		if err == nil {
			err = api.Blocked(again.Blockers)
		}
		if err != nil {
			return done, err
		}
		again.setWarnings(plan.warnings) // the source's variables could be read only while it ran
		plan = again
	}
	done.Plan = plan
	done.TransferResult, err = pipeAgents(ctx, o, plan, serialized(watch))
	if err != nil {
		hint := "run the same command again; it sends only what is missing"
		if plan.RetiresSource {
			hint += ". The source may already be retired, if the transfer had nearly finished"
		}
		return done, withRetryHint(ctx, err, hint)
	}
	done.SourceRetired = plan.RetiresSource
	if receipt := done.Receipt; receipt.TransferID != plan.TransferID || receipt.DestinationHome != plan.Destination.Home ||
		receipt.Files != plan.Portable.Files || receipt.Bytes != plan.Portable.Bytes {
		return done, fault.Errorf(fault.CodeInvalidResponse, "the receipt from %s does not match the plan", request.To.Name())
	}
	for _, warning := range plan.warnings {
		watch.Notice(fault.Advice{}, "%s", warning)
	}
	if done.SourceRetired {
		if pair, _, err := o.Default(ctx); err == nil && o.IsProject(ctx, pair, request.From.Machine, plan.Source.Key) {
			watch.Notice(fault.Advice{
				Next: []fault.Action{fault.Command("project", "use", request.To.Selector()+"/"+plan.Destination.Key)},
			}, "the Default is still %s, which is now retired", pair)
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
			To: api.Pair{Machine: request.To.Key, Project: plan.Destination.Key}.String(), Operation: newAttempt(o),
		}, watch)
	})
	receiver := startStream(ctx, o, request.To, api.MethodReceive,
		api.ReceiveParams{Destination: request.Destination, TransferID: plan.TransferID, Operation: newAttempt(o)}, watch)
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
	arrival, receiveErr := receiver.finish(abort)
	workers.Wait()
	if receiveErr == nil {
		return arrival, nil // the home is published only after the source has finished
	}
	return arrival, firstCause(receiveErr, sendErr)
}
