package agent

import (
	"context"
	"maps"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/lifecycle"
	"alicectl/agent/transfer"
	"alicectl/registry"
)

func (a *Agent) receiver(params api.ReceiveParams, watch api.Watcher) transfer.Receiver {
	return transfer.Receiver{
		Registry: a.registry, Destination: params.Destination, Watch: watch,
		StateDir: a.machine.StateDir, MachineZone: lifecycle.MachineZone(),
		Move: params.Move, Environ: a.machine.Environ, Runtimes: arrivalRuntimes{a},
	}
}

func (a *Agent) inspectMove(ctx context.Context, params api.ReceiveParams, watch api.Watcher) (api.DestinationReport, error) {
	return a.receiver(params, watch).InspectMove(ctx)
}

// arrivalRuntimes implements transfer.Runtimes.
type arrivalRuntimes struct{ *Agent }

func (a arrivalRuntimes) Occupant(ctx context.Context, home api.Selection) (role api.Role, active bool, err error) {
	runtime, err := a.runtime(ctx, home, api.Overrides{}, nil)
	if err != nil {
		return role, false, err
	}
	want := runtime.Desired().Read("")
	return want.Role, runtime.Observe(ctx, 0).Status.Class != api.ClassAbsent, want.RoleErr
}

func (a arrivalRuntimes) KeepRole(ctx context.Context, home api.Selection) error {
	return a.keepRole(ctx, home)
}

func (a arrivalRuntimes) CheckStart(ctx context.Context, home api.Selection, needs api.Needs, settings []api.SettingValue) error {
	launch, err := a.registry.Resolve(ctx, home, api.Overrides{})
	if err != nil {
		return err
	}
	env := map[string]registry.Value[string]{}
	maps.Copy(env, launch.Env)
	launch.Env = env
	for _, setting := range settings {
		value := registry.Value[string]{Value: setting.Value, Source: api.Source{Layer: api.LayerProject, Origin: "the source's settings"}}
		switch name, isVariable := strings.CutPrefix(setting.Key, "env."); {
		case isVariable:
			env[name] = value
		case name == "command":
			launch.Command = value
		case name == "provider":
			launch.Provider = registry.Value[api.ProviderKind]{Value: api.ProviderKind(setting.Value), Source: value.Source}
		}
	}
	return a.machine.Runtime(ctx, launch, nil).CheckArrival(ctx, needs)
}

// forgetAncestor clears what this machine remembers of the retired home that a project has replaced.
func forgetAncestor(runtime *lifecycle.Runtime, arrived api.TransferResult) {
	store := runtime.Desired()
	// Each record that stays can only hold the project to less than it might do.
	_ = store.FinishRetirement()
	_ = store.CopyRetired()
	if inherited := arrived.Contents.Inheritance; inherited != nil && inherited.Mode == api.TradingPro && arrived.Role.MayTrade() {
		_ = store.SetModeLimit(api.TradingPro)
	}
}
