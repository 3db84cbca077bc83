package lifecycle

import (
	"context"
	"errors"
	"os"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/desired"
	"alicectl/agent/service"
	"alicectl/registry"
	"alicectl/registry/file"
)

func TestADisabledServiceStartsNothingEvenIfItsManagerIsOutOfReach(t *testing.T) {
	t.Parallel()
	dir, ctx := t.TempDir(), t.Context()
	machine := testMachine(t, dir) // with no PATH, it has no manager
	launch := registry.Launch{ID: registry.ProjectID(dir + "/lab"), Home: registry.Value[string]{Value: dir + "/lab"}}
	var notices []string
	runtime := machine.Runtime(ctx, launch, func(event api.Event) { notices = append(notices, event.Text) })
	if disabled, err := runtime.DisableService(ctx); disabled || err != nil {
		t.Fatalf("with no service: %v, %v", disabled, err)
	}

	spec := service.Spec{Service: machine.Host().Locate(launch.ID, api.UserService), Executable: "/program", Home: launch.Home.Value}
	content, err := service.Render(spec)
	if err == nil {
		err = file.WriteMode(spec.Path, []byte(content), 0o600)
	}
	if err = errors.Join(err, os.Mkdir(spec.Home, 0o700)); err != nil {
		t.Fatal(err)
	}
	if disabled, err := runtime.DisableService(ctx); !disabled || err != nil || len(notices) != 1 {
		t.Fatalf("with one: %v, %v, %q", disabled, err, notices)
	}
	_, err = runtime.StartSupervised(ctx, service.RecordsOf(machine.StateDir, launch.ID), 0)
	if !errors.Is(err, ErrStayDown) {
		t.Fatalf("the service went on to start the project: %v", err)
	}
}

func testMachine(t *testing.T, userHome string, variables ...string) Machine {
	t.Helper()
	machine, err := OpenMachine(Program{Environ: append(variables, "HOME="+userHome)})
	if err != nil {
		t.Fatal(err)
	}
	return machine
}

func TestAStartThatCannotWriteItsRecordsLeavesTheServiceDown(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	records := service.Records(dir + "/records")
	if err := errors.Join(desired.KeepDown(records), os.MkdirAll(dir+"/records/port/in the way", 0o700)); err != nil {
		t.Fatal(err)
	}
	runtime := testMachine(t, dir).Runtime(t.Context(), registry.Launch{}, nil)
	err := runtime.startService(t.Context(), &ourService{records: records}, 1, nil)
	if err == nil || !desired.StaysDown(records) {
		t.Fatalf("the error is %v, and the project is free to start at the next boot: %t", err, !desired.StaysDown(records))
	}
}

// stubbornLaunchd stops its job on a reload, as launchd does, and will not enable it.
type stubbornLaunchd struct {
	service.Manager
	path string
	// running is the definition that the job was started from, or "".
	running string
}

func (m *stubbornLaunchd) State(context.Context) (service.State, error) {
	return service.State{Active: m.running != ""}, nil
}

func (m *stubbornLaunchd) Reload(context.Context) error {
	m.running = ""
	return nil
}

func (*stubbornLaunchd) Enable(context.Context) error { return os.ErrPermission }

func (m *stubbornLaunchd) Start(context.Context) error {
	content, err := os.ReadFile(m.path)
	m.running = string(content)
	return err
}

func TestAFailedReinstallLeavesTheJobAsItWas(t *testing.T) {
	t.Parallel()
	for _, running := range []string{"old", ""} {
		manager := &stubbornLaunchd{path: t.TempDir() + "/job.plist", running: running}
		i := installation{ourService: &ourService{manager: manager}, content: "new", previous: []byte("old")}
		i.Path = manager.path
		err := i.activateOrUndo(t.Context())
		if content, _ := os.ReadFile(manager.path); !errors.Is(err, os.ErrPermission) || string(content) != "old" || manager.running != running {
			t.Errorf("a job that ran %q runs %q, with %q on disk: %v", running, manager.running, content, err)
		}
	}
}
