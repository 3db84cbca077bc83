package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/origin/tunnel"
)

// relay is the first origin's relay, of which one runs at a time.
type relay struct {
	cmd    *exec.Cmd
	exited chan struct{}
	target project
	// address is that of the target's Web UI.
	address *url.URL
}

func (r *relay) running() bool {
	select {
	case <-r.exited:
		return false
	default:
		return r.address != nil
	}
}

// end reports whether the relay went when it was asked to.
func (r *relay) end(ctx context.Context) bool {
	if r.cmd == nil {
		return true
	}
	_ = r.cmd.Process.Signal(syscall.SIGTERM) // it may have been killed
	r.address = nil
	return within(ctx, commandTimeout, func() bool {
		select {
		case <-r.exited:
			return true
		default:
			return false
		}
	})
}

// openRelay replaces the relay with one for another project.
func (c catalog) openRelay(r *relay, p project) operation {
	op := c.onProject("relay", p, "relay", "--no-open")
	op.door = relayChannel
	op.allowIf(!c.now.homes[p].sound, tunnel.CodeNotRunning, tunnel.CodeUnhealthy)
	op.perform = func(ctx context.Context, res *result) {
		if !r.end(ctx) {
			res.outcome, res.message = garbled, "the relay before it did not end"
			return
		}
		if err := r.start(ctx, c.command(res.origin, res.door, res.commandLine()...), res); err != nil {
			res.outcome, res.message = garbled, err.Error()
		}
	}
	return op
}

func (r *relay) start(ctx context.Context, cmd *exec.Cmd, res *result) error {
	var stderr bytes.Buffer
	stdout, pipe := io.Pipe()
	defer stdout.Close()
	cmd.Stdout, cmd.Stderr = pipe, &stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	res.process.Store(cmd.Process)
	exited := make(chan struct{})
	*r = relay{cmd: cmd, exited: exited, target: res.target}
	go func() {
		defer close(exited)
		_ = cmd.Wait() // how it ended is in ProcessState
		pipe.Close()
	}()
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()

	line, err := bufio.NewReader(stdout).ReadBytes('\n')
	if err != nil {
		<-exited
		if cmd.ProcessState.Success() { // as it is after Ctrl+C
			res.outcome, res.code = unknown, fault.CodeCancelled
			return nil
		}
		res.interpret(cmd.ProcessState.ExitCode(), nil, stderr.Bytes())
		return ctx.Err()
	}
	var answer struct {
		Result struct{ Status struct{ TargetURL string } }
	}
	if err := json.Unmarshal(line, &answer); err != nil {
		return err
	}
	res.outcome = acknowledged
	r.address, err = url.Parse(answer.Result.Status.TargetURL)
	return err
}

// post adds an Inbox entry as a page in the browser would. Since projects take
// each other's ports as they come and go, it shows whether the relay keeps to its own.
func (c catalog) post(r *relay) operation {
	op := c.operation("post through the relay", r.target, "POST", c.token)
	op.door, op.writes = relayChannel, facts{{r.target, factContent, inboxEntry + c.token}: "1"}
	address, process := r.address, r.cmd.Process
	op.perform = func(ctx context.Context, res *result) {
		res.process.Store(process)
		// The relay may be waiting out an earlier fault, or have let go of a project that stopped.
		res.outcome, res.code = unknown, codeNoAnswer
		status, err := postEntry(ctx, address, c.token)
		switch res.message = fmt.Sprint(status, " ", err); status {
		case http.StatusOK:
			res.outcome, res.code, res.message = acknowledged, "", ""
		case http.StatusServiceUnavailable:
			res.outcome = refused
		}
	}
	op.allowedCodes = append(op.allowedCodes, codeNoAnswer)
	return op
}

const (
	codeNoAnswer fault.Code = "unanswered"
	// browserTimeout is short, since a request waits in the Guardian's socket for as long as its child is down.
	browserTimeout = 3 * time.Second
)

func postEntry(ctx context.Context, address *url.URL, token string) (status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, browserTimeout)
	defer cancel()
	body := strings.NewReader(fmt.Sprintf(`{"workspaceId":"browser","body":%q}`, token))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://127.0.0.1:"+address.Port()+"/api/inbox/seed", body)
	if err != nil {
		return 0, err
	}
	request.Host, request.Close = address.Host, true
	request.Header.Set("Origin", "http://"+address.Host)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}
