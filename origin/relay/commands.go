package relay

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/tunnel"
)

// maxBody bounds the body of a command.
const maxBody = 16 << 10

// commandBody is the body of a command. It has no room for a destination or a program.
type commandBody struct {
	api.Pair
	Action tunnel.Action `json:"action"`
	Home   string        `json:"home"`
}

// call is one command being carried out.
type call struct {
	commandBody
	operation origin.Operation
	// target is set once it is known, so that the commands which an error suggests are aimed at it.
	target origin.Target
	watch  api.Watcher
}

// receipt is the answer to a command: the status as it is now, and what was done.
type receipt struct {
	Status
	OperationID string   `json:"operationId"`
	Outcome     string   `json:"outcome"`
	Warnings    []string `json:"warnings,omitempty"`
	// SignInURL is as in the board.
	SignInURL string `json:"signInUrl,omitempty"`
}

// command serves a POST, at most once for each Idempotency-Key.
func (c *control) command(do func(context.Context, *call) (outcome string, err error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		warnings := make(chan string, 16)
		e := &call{target: origin.Target{Machine: origin.Local()}, watch: func(event api.Event) {
			if event.Kind == api.EventNotice {
				select {
				case warnings <- event.Text:
				default:
				}
			}
		}}
		var answer receipt
		key, err := r.Header.Get("Idempotency-Key"), readOrder(w, r, &e.commandBody)
		if err == nil {
			e.operation, err = origin.NewOperation(key)
		}
		if err == nil {
			answer.Outcome, err = c.ledger.once(r.Context(), key, request{r.URL.Path, e.commandBody}, func() (string, error) { return do(r.Context(), e) })
		}
		if err != nil {
			writeProblem(w, c.spell.Problem(fault.AsError(err), e.target))
			return
		}
		for range len(warnings) {
			answer.Warnings = append(answer.Warnings, <-warnings)
		}
		answer.Status, answer.OperationID = c.status(), e.operation.ID
		answer.SignInURL = c.signInFor(r)
		writeJSON(w, http.StatusOK, answer)
	}
}

func readOrder(w http.ResponseWriter, r *http.Request, into *commandBody) error {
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

// aim finds the errand's target. Nobody is at the terminal to answer SSH's questions.
func (c *control) aim(ctx context.Context, e *call) error {
	target, err := c.origin.TargetByKeys(ctx, e.Pair)
	if err == nil {
		target.Machine = target.Machine.Unattended()
		e.target = target
	}
	return err
}

func (c *control) connect(ctx context.Context, e *call) (string, error) {
	if e.Action != "" || e.Home != "" {
		return "", fault.Errorf(fault.CodeUsage, "connect takes only a machine and a project")
	}
	if err := c.aim(ctx, e); err != nil {
		return "", err
	}
	return "connected", c.controller.Connect(ctx, tunnel.Request{Target: e.target, Remember: true}, e.watch)
}

func (c *control) reconnect(ctx context.Context, e *call) (string, error) {
	if now := c.controller.State().Get().Attachment; now != nil {
		e.target = now.Target
		c.monitor.Refresh(now.Target.Machine.Key) // a dial of its own that hangs would hold ours up
		defer c.monitor.Refresh(now.Target.Machine.Key)
	}
	return "connected", c.controller.Reconnect(ctx, false, e.watch)
}

func (c *control) disconnect(context.Context, *call) (string, error) {
	c.controller.Disconnect()
	return "disconnected", nil
}

func (c *control) change(ctx context.Context, e *call) (string, error) {
	if err := c.aim(ctx, e); err != nil {
		return "", err
	}
	defer c.monitor.Refresh(e.Machine)
	return c.controller.Control(ctx, tunnel.Change{Action: e.Action, Target: e.target, Operation: e.operation, Home: e.Home}, e.watch)
}
