package origin

import (
	"cmp"
	"context"
	"time"

	"github.com/cenkalti/backoff/v4"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
)

const (
	// requestSlack is added to a request's own waits to make its deadline. It covers an upload on a slow link.
	requestSlack = 5 * time.Minute
	// recoveryLimit is how long a machine is tried after its link was lost during a change.
	recoveryLimit = 30 * time.Second
	// defaultFleetLimit applies when Options.FleetLimit is zero.
	defaultFleetLimit = 10 * time.Second
)

// Ask makes a request that changes nothing. The agent is expected to take at most wait.
func Ask[Params, Result any](
	ctx context.Context, o *Origin, machine Machine, method api.Method[Params, Result], params Params,
	wait time.Duration, watch api.Watcher,
) (result Result, err error) {
	if err := cmp.Or(o.checkMayAsk(string(method)), machine.checkEnabled()); err != nil {
		return result, err
	}
	err = o.links.Read(ctx, machine.host(), watch, func(agent *link.Link, watch api.Watcher) (err error) {
		result, err = callOn(ctx, agent, machine, method, params, wait, api.CallOptions{Watch: watch})
		return err
	})
	if err != nil {
		var none Result // result may be a discarded reply
		return none, err
	}
	return result, nil
}

// call leaves the login out of the deadline, because a login has its own, which allow for a user who is typing.
func call[Params, Result any](
	ctx context.Context, o *Origin, machine Machine, method api.Method[Params, Result], params Params,
	wait time.Duration, options api.CallOptions,
) (result Result, err error) {
	agent, err := o.linkTo(ctx, machine, options.Watch)
	if err != nil {
		return result, err
	}
	return callOn(ctx, agent, machine, method, params, wait, options)
}

func callOn[Params, Result any](
	ctx context.Context, agent *link.Link, machine Machine, method api.Method[Params, Result], params Params,
	wait time.Duration, options api.CallOptions,
) (Result, error) {
	limit := wait + requestSlack
	late := fault.Errorf(fault.CodeTimedOut, "the agent on %s did not answer within %s", machine.Name(), limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
	defer cancel()
	return api.Call(ctx, agent, method, params, options)
}

// Change makes a request that changes something, exactly once. If the link is
// lost it sends the same operation again, which the agent answers from its journal.
func Change[Params, Result any](
	ctx context.Context, o *Origin, machine Machine, method api.Method[Params, Result], params Params,
	wait time.Duration, id OperationID, watch api.Watcher,
) (result Result, err error) {
	if _, err := o.linkTo(ctx, machine, watch); err != nil || ctx.Err() != nil {
		return result, cmp.Or(err, ctx.Err())
	}
	options := api.CallOptions{Watch: watch, Operation: &api.Operation{ID: id.text, Actor: o.Actor(), MayRepeat: id.chosen}}
	if machine.IsLocal() {
		// The agent runs in this process, which cannot exit before the change has finished, so wait for the result.
		defer context.AfterFunc(ctx, func() {
			watch.Notice(fault.Advice{Hint: "press Ctrl+C again to exit as soon as it is safe"},
				"interrupted; finishing the change that is under way")
		})()
		return call(context.WithoutCancel(ctx), o, machine, method, params, wait, options)
	}

	result, err = call(ctx, o, machine, method, params, wait, options)
	if fault.CodeOf(err) == fault.CodeLinkLost {
		watch.Notice(fault.Advice{}, "the link to %s was lost; asking what became of operation %s", machine.Name(), id.text)
		options.Operation.MayRepeat = true
		result, err = recoverChange(ctx, o, machine, method, params, wait, options)
	}
	if err != nil && ctx.Err() != nil {
		err = fault.Errorf(fault.CodeCancelled, "interrupted; operation %s may still be running on %s", id.text, machine.Name()).
			Try(historyCommand(id.text))
	}
	return result, err
}

func recoverChange[Params, Result any](
	ctx context.Context, o *Origin, machine Machine, method api.Method[Params, Result], params Params,
	wait time.Duration, options api.CallOptions,
) (Result, error) {
	pauses := reconnectPauses()
	pauses.MaxElapsedTime = recoveryLimit
	var unanswered bool
	result, err := backoff.RetryWithData(func() (Result, error) {
		result, err := call(ctx, o, machine, method, params, wait, options)
		unanswered = isLinkFault(err)
		if !IsOutage(err) {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithContext(pauses, ctx))
	if unanswered {
		id := options.Operation.ID
		err = fault.Errorf(fault.CodeOutcomeUnknown, "the link to %s was lost, and what became of operation %s is not known: %w",
			machine.Name(), id, err).
			WithHint("it may still be running; to retry without doing it twice, run the same command with --operation-id %s", id).
			Try(historyCommand(id))
	}
	return result, err
}

// reconnectPauses is a jittered, capped backoff that never gives up.
func reconnectPauses() *backoff.ExponentialBackOff {
	return backoff.NewExponentialBackOff(backoff.WithInitialInterval(200*time.Millisecond),
		backoff.WithMaxInterval(5*time.Second), backoff.WithMaxElapsedTime(0))
}

func historyCommand(id string) fault.Action { return fault.OnMachine("history", "--operation-id", id) }

// IsOutage reports whether a machine cannot be reached for now, so that trying again may help.
func IsOutage(err error) bool {
	code := fault.CodeOf(err)
	return code == fault.CodeLinkLost || code == fault.CodeSSHUnavailable
}

// IsRefusal reports whether a machine cannot be reached until someone fixes something, such as a key.
// Trying again soon would not help, and may get the user's address banned.
func IsRefusal(err error) bool { return isLinkFault(err) && !IsOutage(err) }

// isLinkFault reports whether err is a failure to reach an agent, and not an error from the agent.
func isLinkFault(err error) bool {
	switch fault.CodeOf(err) {
	case fault.CodeLinkLost, fault.CodeSSHUnavailable, fault.CodeSSHAuth,
		fault.CodeSSHConfig, fault.CodeHostKeyUnknown, fault.CodeHostKeyChanged,
		fault.CodeAgentMissing, fault.CodeAgentBuild, fault.CodeAgentInstall, fault.CodeAgentStart, fault.CodeMachineDisabled:
		return true
	default:
		return false
	}
}
