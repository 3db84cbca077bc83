// Package provider decides what a project's Runtime is started from, checks
// that it can be, and builds the command that starts its Guardian.
package provider

import (
	"errors"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/agent/release"
	"alicectl/registry"
)

// Request is all that is known of a project that is to be started.
type Request struct {
	Launch registry.Launch
	Home   home.Home
	Last   LastLaunch
	Pin    Pin
	// Replacing is the provider of the Runtime that is being restarted, if any.
	Replacing api.ProviderKind
	// Environ is what the Runtime inherits, the project's settings included.
	Environ proc.Environ
	// LoginPath is the PATH of the login shell. It is slow, and is called only when needed.
	LoginPath func() string
	UserHome  string
	// Executable is our own program.
	Executable string
}

// Choice is a provider and the files that it runs.
type Choice struct {
	Kind     api.ProviderKind
	AppDir   string
	Identity string
	Version  string
	// Node is, until Prepare has checked it, only a preference.
	Node string
	// Release is set for the bun provider.
	Release release.Release
}

// Choose picks the provider. What the user named outranks what was last run,
// which outranks what is merely installed; the built-in Runtime comes last.
func Choose(r Request) (Choice, error) {
	launch := r.Launch
	appDir, command := launch.AppDir, launch.Command
	appDirGiven := appDir.Value != "" && appDir.Layer != api.LayerInstalled
	switch {
	case launch.Provider.Value != "":
		return r.chooseNamed()
	// A project's own command outranks a checkout that is only the machine's default.
	case appDirGiven && (appDir.Layer != api.LayerMachine || command.Layer != api.LayerProject):
		return r.checkout(api.ProviderSource, appDir.Value)
	// A machine-wide command is ignored for a project that has run OpenAlice.
	case command.Value != "" && (command.Layer == api.LayerProject || r.Last.Provider == api.ProviderCommand || r.openAliceEvidence() == ""):
		return Choice{Kind: api.ProviderCommand}, nil
	default:
		return r.chooseUnconfigured()
	}
}

func (r Request) chooseUnconfigured() (Choice, error) {
	switch launch, appDir := r.Launch, r.Launch.AppDir; {
	case r.Replacing == api.ProviderBuiltin && r.openAliceEvidence() != "":
		return Choice{Kind: api.ProviderBuiltin}, nil // in such a home it runs only after --provider builtin
	case r.Last.Provider == api.ProviderSource:
		return r.rememberedCheckout()
	case appDir.Value != "":
		return r.checkout(api.ProviderBundle, appDir.Value)
	case r.Last.Provider == api.ProviderBundle:
		return r.afterBundle()
	case r.Last.Provider == api.ProviderCommand && launch.Broken != nil:
		return Choice{}, fault.Errorf(fault.CodeNoRuntime, "this project last ran its command setting, which cannot be read: %w", launch.Broken)
	}
	choice, err := r.native()
	// A bundle is older than any native release, and could spoil a home that one has migrated.
	if errors.Is(err, release.ErrNotInstalled) && r.Last.Provider != api.ProviderBun {
		choice, err = r.installedBundle()
	}
	if errors.Is(err, release.ErrNotInstalled) {
		return r.fallBack()
	}
	return choice, err
}

// afterBundle follows the installer, which replaces a bundle by a newer one, or by a native release.
func (r Request) afterBundle() (Choice, error) {
	if choice, err := r.installedBundle(); !errors.Is(err, release.ErrNotInstalled) {
		return choice, err
	}
	choice, err := r.rememberedCheckout()
	if err == nil {
		return choice, nil
	}
	if native, err := r.native(); err == nil {
		return native, nil
	}
	return choice, err
}

func (r Request) chooseNamed() (Choice, error) {
	named, appDir := r.Launch.Provider, r.Launch.AppDir
	takesAppDir := named.Value == api.ProviderSource || named.Value == api.ProviderBundle
	switch {
	case takesAppDir && appDir.Value != "":
		return r.checkout(named.Value, appDir.Value)
	case named.Value == api.ProviderBundle && r.hasBundle():
		return r.installedBundle()
	case takesAppDir && r.Last.AppDir != "" && r.Last.Provider != api.ProviderBun:
		return r.checkout(named.Value, r.Last.AppDir)
	case takesAppDir:
		return Choice{}, fault.Errorf(fault.CodeNoRuntime, "provider %s, set by %s, needs an OpenAlice directory", named.Value, named.Origin).
			Try(fault.OnProject("up", "--app-dir", "PATH"))
	case appDir.Layer == api.LayerFlag:
		return Choice{}, fault.Errorf(fault.CodeUsage, "provider %s, set by %s, would ignore the directory %s", named.Value, named.Origin, appDir.Value).
			WithHint("add --provider source to run that directory")
	case named.Value == api.ProviderCommand && r.Launch.Command.Value == "":
		return Choice{}, fault.Errorf(fault.CodeNoRuntime, "provider command, set by %s, needs the command setting", named.Origin).
			Try(fault.OnProject("config", "set", "command", "PROGRAM --port {port}"))
	case named.Value == api.ProviderBun:
		choice, err := r.native()
		if errors.Is(err, release.ErrNotInstalled) {
			err = fault.Errorf(fault.CodeNoRuntime, "provider bun, set by %s, needs a release in %s or on PATH", named.Origin, release.Root(r.Environ, r.UserHome)).
				Try(r.installAction())
		}
		return choice, err
	}
	return Choice{Kind: named.Value}, nil
}

func (r Request) checkout(kind api.ProviderKind, from string) (Choice, error) {
	root, err := findCheckout(from)
	manifest, _ := ReadManifest(root) // without a version, nothing is known to be older or newer
	choice := Choice{Kind: kind, AppDir: root, Node: r.Last.Node, Version: manifest.Version}
	if kind == api.ProviderBundle {
		choice.Identity = r.Launch.ManagedIdentity
		if choice.Identity == "" && root == r.Last.AppDir {
			choice.Identity = r.Last.Identity
		}
	}
	return choice, err
}

func (r Request) rememberedCheckout() (Choice, error) {
	choice, err := r.checkout(r.Last.Provider, r.Last.AppDir)
	if err != nil || choice.AppDir != r.Last.AppDir {
		return Choice{}, fault.Errorf(fault.CodeNoRuntime, "this project last ran OpenAlice from %s, which is no longer there", r.Last.AppDir).
			Try(fault.OnProject("up", "--app-dir", "PATH"))
	}
	return choice, nil
}

// fallBack is the built-in Runtime, unless "running" would then hide that trading has stopped.
func (r Request) fallBack() (Choice, error) {
	if evidence := r.openAliceEvidence(); evidence != "" {
		return Choice{}, fault.Errorf(fault.CodeNoRuntime, "OpenAlice has run in %s (%s), and none is installed or configured now", r.Home.Dir, evidence).
			WithHint("install OpenAlice or give --app-dir; to browse the home without trading, use --provider builtin").
			Try(r.installAction(), fault.OnProject("up", "--app-dir", "PATH"), fault.OnProject("up", "--provider", "builtin"))
	}
	return Choice{Kind: api.ProviderBuiltin}, nil
}

// installAction installs the release that the project last ran, if that is known: another might not suit its data.
func (r Request) installAction() fault.Action {
	return release.InstallAction(release.NameOf(r.Last.AppDir))
}

func (r Request) openAliceEvidence() string {
	if r.Last.Provider.IsOpenAlice() {
		return "its last launch used provider " + string(r.Last.Provider)
	}
	if mark := r.Home.OpenAliceMark(); mark != "" {
		return "it holds " + mark
	}
	return ""
}
