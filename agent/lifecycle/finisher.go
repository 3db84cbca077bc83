package lifecycle

import (
	"context"
	"encoding/json"
	"io"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"alicectl/agent/alerts"
	"alicectl/agent/api"
	"alicectl/agent/desired"
	"alicectl/agent/provider"
)

// FinisherRole is the process that waits beside an update, and finishes it if the update's own process dies.
const FinisherRole = "finish-update"

// deliveryLimit is how long a finisher tries to send the alerts of a project that has no supervisor.
const deliveryLimit = 2 * time.Minute

// finisherTask is the first value on a finisher's standard input. Unless the update is killed, whether it has ended follows.
type finisherTask struct {
	Selection api.Selection  `json:"selection"`
	To        provider.Build `json:"to"`
}

// startDetached runs this program in a role, and in a session of its own, so that it outlives the link, the terminal and this process.
func (m Machine) startDetached(ctx context.Context, role string) (cmd *exec.Cmd, input io.WriteCloser, err error) {
	cmd = exec.CommandContext(context.WithoutCancel(ctx), m.Executable, api.RoleFlag, role)
	cmd.Env, cmd.Dir = m.Environ, "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if input, err = cmd.StdinPipe(); err != nil {
		return nil, nil, err
	}
	return cmd, input, cmd.Start()
}

func (r *Runtime) startFinisher(ctx context.Context, update desired.Update) (dismiss func(ended bool), err error) {
	cmd, pipe, err := r.machine.startDetached(ctx, FinisherRole)
	if err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }() // it ends soon after the pipe is closed
	task := finisherTask{Selection: api.Selection{Home: r.home.Dir, Exact: true}, To: update.To}
	if r.launch.Registered {
		task.Selection.Project = r.launch.Key.Value
	}
	out := json.NewEncoder(pipe)
	dismiss = func(ended bool) {
		_ = out.Encode(ended) // one that has died needs no word
		pipe.Close()
	}
	if err := out.Encode(task); err != nil {
		dismiss(true)
		return nil, err
	}
	return dismiss, nil
}

// RunFinisher is the main function of FinisherRole.
func RunFinisher(ctx context.Context, program Program, input io.Reader) error {
	var task finisherTask
	in := json.NewDecoder(input)
	if err := in.Decode(&task); err != nil {
		return err
	}
	dismissed := make(chan bool, 1)
	go func() { // it ends with the update's process, or with this one
		var ended bool
		dismissed <- in.Decode(&ended) == nil && ended
	}()
	var ended bool
	select {
	case ended = <-dismissed:
	case <-ctx.Done():
		return ctx.Err()
	}
	machine, err := OpenMachine(program)
	if err != nil {
		return err
	}
	launch, err := machine.Registry.Resolve(ctx, task.Selection, api.Overrides{})
	if err != nil {
		return err
	}
	r := machine.Runtime(ctx, launch, nil)
	defer r.deliverAlerts(ctx)
	if ended {
		return nil
	}
	err = r.finishLeftUpdate(ctx)
	if record, _ := r.Desired().Releases(); record.Current.AppDir == task.To.AppDir {
		r.alignPointer(ctx, task.To, new(api.Updated))
	}
	r.pruneSnapshots()
	return err
}

// finishLeftUpdate finishes an update that has lost its process, and starts the project if it ran before. It waits for one that is alive.
func (r *Runtime) finishLeftUpdate(ctx context.Context) error {
	if r.unfinishedUpdate() == nil {
		return nil
	}
	unlock, err := r.lockProject(ctx, api.MaxWait)
	if err != nil {
		return err
	}
	resuming, err := r.settleLeftUpdate(ctx)
	unlock()
	if err != nil || resuming == nil {
		return err
	}
	return r.resumeAfter(ctx, *resuming)
}

// deliverAlerts does a supervisor's work for a project that has none.
func (r *Runtime) deliverAlerts(ctx context.Context) {
	outbox := alerts.In(r.machine.StateDir)
	if outbox.Reach().Waiting == 0 || r.HasSupervisor() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryLimit)
	var sender sync.WaitGroup
	sender.Go(func() { outbox.Deliver(ctx, func(string) {}) })
	_ = outbox.AwaitEmpty(ctx) // what is left is sent by the machine's next supervisor
	cancel()
	sender.Wait()
}
