package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/release"
	"alicectl/agent/trading"
	"alicectl/probe"
)

// ResumerRole is a process that starts a paused Runtime again if the process that paused it is killed.
const ResumerRole = "resumer"

// CheckPause fails if the Runtime could not be brought back after a stop.
func (r *Runtime) CheckPause(ctx context.Context) error {
	_, err := r.checkResume(ctx, api.StartParams{}, nil)
	return err
}

// HandedOver is what became of a Runtime after HandOver.
type HandedOver struct {
	// Stopped says that the Runtime was stopped for the work, and Resumed that it runs again.
	Stopped, Resumed bool
	// Overruled says that a down came meanwhile.
	Overruled bool
	// ResumeErr is why a Runtime that should run again does not.
	ResumeErr error
}

// HandOver is a Pause after which the Runtime comes back even if this process is killed.
// It stays stopped only if work says that it has taken the project elsewhere.
func (r *Runtime) HandOver(ctx context.Context, reason string, idle api.Idle, work func() (gone bool, err error)) (result HandedOver, err error) {
	if err := r.awaitIdle(ctx, idle); err != nil {
		return result, err
	}
	next, err := r.checkResume(ctx, api.StartParams{}, nil)
	if err != nil {
		return result, err
	}
	dismiss, err := r.startResumer(ctx, next.request.resume)
	if err != nil {
		return result, fault.Wrap(err, "the Runtime was not stopped, since nothing would start it again if this command were killed")
	}
	defer dismiss()
	resumeErr, err := r.Pause(ctx, reason, idle, func() error {
		result.Stopped = true
		gone, err := work()
		result.Overruled = r.Desired().ResumeCancelled()
		if !gone {
			return err
		}
		r.keepServiceDown(context.WithoutCancel(ctx))
		r.markStopped(context.WithoutCancel(ctx))
		if err := r.Desired().CancelResume(); err != nil {
			r.warn(fault.Wrap(err, "the project may be started here again, unless it is retired"))
		}
		return err
	})
	result.Resumed = result.Stopped && resumeErr == nil
	if !errors.Is(resumeErr, ErrStayDown) {
		result.ResumeErr = resumeErr
	}
	return result, err
}

// resumption is what a resumer is given. Anything that follows it dismisses the resumer.
type resumption struct {
	Selection api.Selection     `json:"selection"`
	Running   *provider.Running `json:"running"`
	Since     time.Time         `json:"since"`
	// Holder is the pid of the process that has paused the Runtime.
	Holder int `json:"holder"`
}

func (r *Runtime) startResumer(ctx context.Context, running *provider.Running) (dismiss func(), err error) {
	cmd, pipe, err := r.machine.startDetached(ctx, ResumerRole)
	if err != nil {
		return nil, err
	}
	orders := json.NewEncoder(pipe)
	dismiss = func() {
		_ = orders.Encode(true) // one that has died needs no dismissal
		pipe.Close()
		_ = cmd.Wait()
	}
	selection := api.Selection{Home: r.home.Dir}
	if r.launch.Registered {
		selection.Project = r.launch.Key.Value
	}
	if err := orders.Encode(resumption{selection, running, time.Now(), os.Getpid()}); err != nil {
		dismiss()
		return nil, err
	}
	return dismiss, nil
}

// RunResumer is the process of ResumerRole. It acts only if its input ends without a dismissal.
func RunResumer(ctx context.Context, program Program, input io.Reader) error {
	orders := json.NewDecoder(input)
	var paused resumption
	if err := orders.Decode(&paused); err != nil {
		return err
	}
	holder, found := proc.Find(paused.Holder)
	var dismissed bool
	if orders.Decode(&dismissed) == nil {
		return nil
	}
	if found {
		awaitExit(ctx, holder)
	}
	machine, err := OpenMachine(program)
	if err != nil {
		return err
	}
	launch, err := machine.Registry.Resolve(ctx, paused.Selection, api.Overrides{})
	if err != nil {
		return err
	}
	r := machine.Runtime(ctx, launch, nil)
	if want := r.Desired().Read(""); want.Retired() || want.StoppedAt.After(paused.Since) || r.Desired().ResumeCancelled() {
		return nil
	}
	request := newStartRequest(desired.Up, api.StartParams{})
	request.resume = paused.Running
	if _, _, err := r.start(ctx, request); err != nil {
		return r.leftStopped(ctx, err)
	}
	return nil
}

// awaitExit is needed because a process that is killed closes its pipes first. Until it is gone, it owns the home, and a start is refused.
func awaitExit(ctx context.Context, holder proc.Process) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for holder.Alive() {
		if probe.Pause(ctx, 10*time.Millisecond) != nil {
			return // the start says what is in its way
		}
	}
}

// Needs are what another machine must have to start the project.
func (r *Runtime) Needs(status api.Status) api.Needs {
	last, _ := r.launchFile.Load() // without it, the home still shows whether OpenAlice has run
	needs := api.Needs{Provider: last.Provider}
	if id, valid := api.ParseReleaseName(release.NameOf(last.AppDir)); valid {
		needs.Version = id.Version
	}
	if status.Class != api.ClassAbsent && status.Provider.Kind.IsOpenAlice() {
		needs.Provider, needs.Version = status.Provider.Kind, cmp.Or(status.ProductVersion, needs.Version)
	}
	needs.OpenAlice = needs.Provider.IsOpenAlice() || r.home.OpenAliceMark() != ""
	return needs
}

// HasService reports whether a service of ours is installed for the project, even one that is disabled.
func (r *Runtime) HasService() bool { return r.installedService() != nil }

// CheckArrival says why a project with those needs could not be started, once its home has arrived. It changes nothing.
func (r *Runtime) CheckArrival(ctx context.Context, needs api.Needs) error {
	last, _ := r.launchFile.Load() // there is one only where the project moves back
	if needs.OpenAlice && last.Provider == "" {
		last.Provider = api.ProviderBun // it stands for the marks in a home that is not there yet
	}
	wanted := r.providerRequest(last)
	wanted.Pin.Arrived = needs.Version
	if failure := trading.CheckVariable(wanted.Environ); failure != nil {
		return failure
	}
	choice, err := provider.Choose(wanted)
	switch installed := choice.Release.Version; {
	case needs.Provider == api.ProviderCommand && choice.Kind != api.ProviderCommand:
		return fault.Errorf(fault.CodeNoRuntime, "it runs by a command setting, and would have none there").
			WithHint("give --trust-source if the plan lists that setting, or set one there with config set --defaults")
	case fault.CodeOf(err) == fault.CodeNoRuntime && r.launch.AppDir.Value == "" && last.AppDir == "":
		return fault.Errorf(fault.CodeNoRuntime, "OpenAlice is not installed there").WithHint("install OpenAlice there")
	case err != nil:
		return err
	case installed != "" && installed != api.Unknown && api.CompareVersions(installed, needs.Version) < 0:
		return fault.Errorf(fault.CodeNoRuntime, "it has OpenAlice %s, and the home is that of %s", installed, needs.Version).
			WithHint("install OpenAlice %s there", needs.Version)
	}
	if _, err := r.planPorts(ctx, choice.Kind, wanted.Environ, predecessor{}); err != nil {
		return err
	}
	_, err = provider.Prepare(ctx, wanted, choice, provider.Preparation{Skip: true}, nil)
	return err
}
