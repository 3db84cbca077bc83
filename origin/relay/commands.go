package relay

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/op"
	"alicectl/origin/tunnel"
)

// actionCreate is the one action of the control route that is not done to an existing project.
const actionCreate fleet.Action = "create"

// actionRetry is the action of a machine's button, which has a route of its own.
const actionRetry fleet.Action = "retry"

// maxBody bounds the body of a command.
const maxBody = 16 << 10

// maxWarnings bounds those of one command.
const maxWarnings = 32

// commandBody is the body of a command. It cannot name an SSH destination or a program to run.
type commandBody struct {
	api.Pair
	Action fleet.Action `json:"action"`
	Home   string       `json:"home"`
	// Confirm must be set for an action that may kill processes.
	Confirm bool `json:"confirm"`
	// Interrupt goes ahead with a planned stop without waiting for the project to be idle.
	Interrupt bool `json:"interrupt"`
}

// commandCall is one command being carried out.
type commandCall struct {
	commandBody
	id origin.OperationID
	// target is set once it is known, so that the commands which an error suggests are aimed at it.
	target origin.Target
	// verb names what is done to the target, once that has begun. report is the number of what was then kept about it, or 0.
	verb   string
	report int

	mu       sync.Mutex
	warnings []string
}

// watch is an api.Watcher that keeps the notices for the answer. An important one keeps its hint, which may name a file.
func (c *commandCall) watch(event api.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if event.Kind != api.EventNotice || len(c.warnings) >= maxWarnings {
		return
	}
	if event.Important && event.Hint != "" {
		event.Text += "; " + event.Hint
	}
	c.warnings = append(c.warnings, event.Text)
}

func (c *commandCall) warningsSoFar() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.warnings)
}

// commandDone is what a command did. A duplicate of the command gets the same.
type commandDone struct {
	Outcome  string   `json:"outcome"`
	Warnings []string `json:"warnings,omitempty"`
}

// commandResult is the answer to a command: the status as it is now, and what was done.
type commandResult struct {
	Status
	OperationID string `json:"operationId"`
	commandDone
	// SignInURL is as in the board.
	SignInURL string `json:"signInUrl,omitempty"`
}

// command serves a POST, at most once for each Idempotency-Key.
func (c *control) command(do func(context.Context, *commandCall) (outcome string, err error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		call := &commandCall{target: origin.Target{Machine: origin.Local()}}
		var done commandDone
		key := r.Header.Get("Idempotency-Key")
		err := readBody(w, r, &call.commandBody)
		if err == nil {
			call.id, err = origin.ParseOperationID(key)
		}
		if err == nil {
			done, err = c.idempotency.once(r.Context(), key, request{r.URL.Path, call.commandBody}, func() (commandDone, error) {
				outcome, err := do(r.Context(), call)
				warnings := call.warningsSoFar()
				call.report = c.keepReport(call, warnings, err)
				return commandDone{Outcome: outcome, Warnings: warnings}, err
			})
		}
		if err != nil {
			answer := failureOf(c.commandsFor.Problem(fault.Explain(err), call.target))
			answer.Warnings, answer.Report = done.Warnings, call.report
			writeJSON(w, httpStatus(answer.Code), answer)
			return
		}
		writeJSON(w, http.StatusOK, commandResult{Status: c.status(), OperationID: call.id.String(), commandDone: done, SignInURL: c.signInFor(r)})
	}
}

func readBody(w http.ResponseWriter, r *http.Request, into *commandBody) error {
	response := http.NewResponseController(w)
	_ = response.SetReadDeadline(time.Now().Add(headerLimit)) // our server's connections all take one
	defer response.SetReadDeadline(time.Time{})               //nolint:errcheck // as above
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		// Reading to the end is also what lets the server notice that the asker has gone.
		if _, err = decoder.Token(); err == nil {
			err = errors.New("something follows it")
		}
	}
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case errors.Is(err, io.EOF):
		return nil
	case tooLarge:
		return fault.Errorf(codeTooLarge, "the body is over %d KiB", maxBody>>10)
	default:
		return fault.Errorf(fault.CodeUsage, "the body is not one JSON object of the expected fields: %w", err)
	}
}

// findTarget finds the call's target. Nobody is at the terminal to answer SSH's questions.
func (c *control) findTarget(ctx context.Context, call *commandCall) error {
	target, err := c.origin.TargetByKeys(ctx, call.Pair)
	if err == nil {
		target.Machine = target.Machine.Unattended()
		call.target = target
	}
	return err
}

func (c *control) connect(ctx context.Context, call *commandCall) (string, error) {
	if call.commandBody != (commandBody{Pair: call.Pair}) {
		return "", fault.Errorf(fault.CodeUsage, "connect takes only a machine and a project")
	}
	if err := c.findTarget(ctx, call); err != nil {
		return "", err
	}
	call.verb = "Open"
	return "connected", c.controller.Connect(ctx, tunnel.Request{Target: call.target, Remember: true}, call.watch)
}

func (c *control) reconnect(ctx context.Context, call *commandCall) (string, error) {
	if now := c.controller.State().Get().Attachment; now != nil {
		call.target, call.verb = now.Target, "Reconnect"
		c.monitor.Refresh(now.Target.Machine.Key) // cancels a hanging dial by the monitor, which ours would wait for
		defer c.monitor.Refresh(now.Target.Machine.Key)
	}
	return "connected", c.controller.Reconnect(ctx, false, call.watch)
}

// retry has a machine read again now, which may otherwise wait for minutes after a refused login.
func (c *control) retry(ctx context.Context, call *commandCall) (string, error) {
	if call.Machine == "" || call.commandBody != (commandBody{Pair: api.Pair{Machine: call.Machine}}) {
		return "", fault.Errorf(fault.CodeUsage, "retry takes only a machine")
	}
	machine, err := c.origin.MachineByKey(ctx, call.Machine)
	if err != nil {
		return "", err
	}
	c.monitor.Retry(machine.Key)
	if now := c.controller.State().Get().Attachment; now != nil && now.Issue != nil && now.Target.Machine.Key == machine.Key {
		_ = c.controller.Reconnect(ctx, false, nil) // the board shows how it went
	}
	return "retrying", nil
}

func (c *control) disconnect(context.Context, *commandCall) (string, error) {
	c.controller.Disconnect()
	return "disconnected", nil
}

func (c *control) runOperation(ctx context.Context, call *commandCall) (string, error) {
	operation, err := call.operation()
	if err != nil {
		return "", err
	}
	if err := c.findTarget(ctx, call); err != nil {
		return "", err
	}
	call.verb = operation.Describe().Verb
	defer c.monitor.Refresh(call.Machine)
	request := op.Request{Target: call.target, ID: call.id, Watch: call.watch, Idle: api.Idle{Interrupt: call.Interrupt}}
	result, err := op.Run(ctx, c.runner, operation, request)
	if fault.CodeOf(err) == fault.CodeNotIdle {
		err = fault.AsError(err).
			WithHint(`nothing was changed; finish that work in OpenAlice, or drop it with "interrupt": true and a new Idempotency-Key`)
	}
	return result.Outcome, err
}

// operation is the one that the body asks for.
func (b commandBody) operation() (op.Any, error) {
	if b.Action == actionCreate {
		return op.AsAny(op.CreateProject{Params: api.CreateParams{Key: b.Project, Home: b.Home, RequireEmpty: true}}), nil
	}
	operation, found := op.For(b.Action, api.Overrides{})
	switch {
	case !found:
		var actions []string
		for _, offer := range op.Offers(api.Overrides{}) {
			actions = append(actions, string(offer.Action))
		}
		return nil, fault.Errorf(fault.CodeUsage, "there is no action %.40q", b.Action).
			WithHint("use %s or %s", strings.Join(actions, ", "), actionCreate)
	case b.Home != "":
		return nil, fault.Errorf(fault.CodeUsage, "a home goes only with create")
	case operation.Describe().Forceful && !b.Confirm:
		return nil, fault.Errorf(fault.CodeUsage, "%s needs confirmation. %s", b.Action, operation.Describe().Warning).
			WithHint(`add "confirm": true to the body`)
	}
	return operation, nil
}
