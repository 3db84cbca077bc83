package lifecycle

import (
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/service"
	"alicectl/registry"
)

func TestADisabledServiceStartsNothingEvenIfItsManagerIsOutOfReach(t *testing.T) {
	t.Parallel()
	dir, ctx := t.TempDir(), t.Context()
	machine := Machine{UserHome: dir, StateDir: dir + "/state"} // with no PATH, it has no manager
	launch := registry.Launch{ID: registry.ProjectID(dir + "/lab"), Home: registry.Value[string]{Value: dir + "/lab"}}
	var notices []string
	runtime := machine.Runtime(ctx, launch, func(event api.Event) { notices = append(notices, event.Text) })
	if disabled, err := runtime.DisableService(ctx); disabled || err != nil {
		t.Fatalf("with no service: %v, %v", disabled, err)
	}

	spec := service.Spec{Service: machine.Host().Locate(launch.ID, api.UserService), Executable: "/program", Home: launch.Home.Value}
	content, err := service.Render(spec)
	if err == nil {
		err = service.WriteFile(spec.Path, []byte(content), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	if disabled, err := runtime.DisableService(ctx); !disabled || err != nil || len(notices) != 1 {
		t.Fatalf("with one: %v, %v, %q", disabled, err, notices)
	}
	if err := machine.Supervise(ctx, spec.Home, func() (*Runtime, error) {
		t.Fatal("the service went on to start the project")
		return nil, nil
	}); err != nil {
		t.Fatal(err)
	}
}
