package provider

import (
	"cmp"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/guardian"
	"alicectl/agent/ports"
	"alicectl/agent/proc"
	"alicectl/agent/release"
)

// Running describes a Guardian well enough to start the same again, whatever the settings say by then.
type Running struct {
	// Environ is the Guardian's own. It may hold secrets.
	Environ proc.Environ `json:"environ"`
	Version string       `json:"version"`
}

// Choice is what a CLI started the Guardian from.
func (r Running) Choice() Choice {
	choice := Choice{
		Kind:     api.ProviderKind(r.Environ.Get("OPENALICE_RUNTIME_PROVIDER")),
		AppDir:   r.Environ.Get("OPENALICE_APP_HOME"),
		Identity: r.Environ.Get("OPENALICE_RUNTIME_CONTENT_IDENTITY"),
		Version:  r.Version,
	}
	if choice.Kind != api.ProviderBun {
		choice.Node = r.Environ.Get("OPENALICE_NODE_BINARY")
	}
	return choice
}

// Resume is the plan that starts the same Runtime again. It fails if that one's
// files are gone or have been replaced. ownProgram is for our own Guardian.
func (r Running) Resume(ownProgram string) (Plan, error) {
	plan := Plan{Choice: r.Choice(), Environ: ports.WithoutExported(r.Environ).Without("OPENALICE_TAKEOVER", ports.Web.Variable())}
	plan.Dir = plan.AppDir
	switch {
	case plan.Kind.IsOurs():
		plan.Argv, plan.Dir = []string{ownProgram, api.RoleFlag, guardian.Role}, r.Environ.Get("OPENALICE_HOME")
		return plan, nil
	case plan.Kind == api.ProviderBun:
		program := cmp.Or(r.Environ.Get("OPENALICE_RUNTIME_EXECUTABLE"), r.Environ.Get("OPENALICE_NODE_BINARY"))
		plan.Argv = []string{program, "--internal-role", "guardian"}
		if now := release.Of(program).Identity; now != "" && plan.Identity != "" && now != plan.Identity {
			return plan, fault.Errorf(fault.CodeNoRuntime, "%s has been replaced by another release", program)
		}
	case plan.Kind.IsOpenAlice():
		plan.Argv = []string{plan.Node, guardianScript}
		if err := CheckBuilt(plan.AppDir); err != nil {
			return plan, err
		}
		if now, _ := ReadManifest(plan.AppDir); r.Version != api.Unknown && now.Version != r.Version {
			return plan, fault.Errorf(fault.CodeNoRuntime, "it runs version %s, and %s now holds version %.64s", r.Version, plan.AppDir, now.Version)
		}
	default:
		return plan, fault.Errorf(fault.CodeNoRuntime, "its Guardian is gone, or does not show how it was started")
	}
	if !proc.IsProgram(plan.Argv[0]) {
		return plan, fault.Errorf(fault.CodeNoRuntime, "its program, %s, is gone", plan.Argv[0])
	}
	return plan, nil
}
