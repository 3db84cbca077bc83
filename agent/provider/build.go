package provider

import (
	"cmp"
	"errors"
	"path/filepath"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/agent/release"
)

// Build is one OpenAlice, and where its files are: a native release, a bundle or a checkout. Its zero value is none.
type Build struct {
	Kind api.ProviderKind `json:"provider"`
	// Version is "" if it is not known.
	Version  string `json:"version,omitempty"`
	Identity string `json:"contentIdentity,omitempty"`
	AppDir   string `json:"appDir"`
	Node     string `json:"node,omitempty"`
}

// Build is zero for a provider that is not OpenAlice.
func (c Choice) Build() Build {
	if !c.Kind.IsOpenAlice() {
		return Build{}
	}
	build := Build{Kind: c.Kind, Version: c.Version, Identity: c.Identity, AppDir: c.AppDir, Node: c.Node}
	if id, named := api.ParseReleaseName(build.ReleaseName()); named {
		build.Version = id.Version
	}
	if !api.IsVersion(build.Version) {
		build.Version = ""
	}
	return build
}

// Build is what the last launch ran.
func (l LastLaunch) Build() Build {
	return Choice{Kind: l.Provider, AppDir: l.AppDir, Identity: l.Identity, Node: l.Node, Version: l.Version}.Build()
}

// ChoiceOf starts an installed release.
func ChoiceOf(installed release.Release) Choice {
	return Choice{Kind: api.ProviderBun, AppDir: installed.AppDir(), Identity: installed.Identity, Version: installed.Version, Release: installed}
}

// Exists is false for the zero Build.
func (b Build) Exists() bool { return b.Kind != "" }

func (b Build) releaseDir() string { return filepath.Dir(filepath.Dir(b.AppDir)) }

// ReleaseName is its directory in cli/releases, or "" unless it is in the layout of OpenAlice's installer.
func (b Build) ReleaseName() string {
	if b.Kind != api.ProviderBun || b.AppDir == "" || release.IsPackaged(b.AppDir) {
		return ""
	}
	return filepath.Base(b.releaseDir())
}

// Text names it in a message.
func (b Build) Text() string {
	if b == (Build{}) {
		return "an unknown release"
	}
	return "OpenAlice " + cmp.Or(b.Version, "from "+b.AppDir)
}

// IsIdentified reports whether it can be told from other code in the same place.
func (b Build) IsIdentified() bool { return b.Version != "" || b.Identity != "" }

// IsOlderThan is false if either version is not known.
func (b Build) IsOlderThan(other Build) bool {
	return b.Version != "" && other.Version != "" && api.CompareVersions(b.Version, other.Version) < 0
}

// Differs reports whether the two are known to be different code, wherever their files are.
func (b Build) Differs(other Build) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return differ(b.Version, other.Version) || differ(b.Identity, other.Identity) || differ(string(b.Kind), string(other.Kind))
}

// Choice starts the build. It fails if the files are gone, or are those of another by now.
func (b Build) Choice() (Choice, error) {
	choice := Choice{Kind: b.Kind, AppDir: b.AppDir, Identity: b.Identity, Node: b.Node}
	var present bool
	if b.Kind == api.ProviderBun {
		choice = ChoiceOf(release.In(b.releaseDir()))
		present = proc.IsProgram(choice.Release.Executable)
	} else {
		manifest, err := ReadManifest(b.AppDir)
		choice.Version, present = manifest.Version, err == nil
	}
	if !present || choice.Build().Differs(b) {
		return Choice{}, fault.Errorf(api.CodeNoRelease, "%s is no longer in %s", b.Text(), b.AppDir).Try(b.InstallAction())
	}
	return choice, nil
}

// InstallAction is the command that installs its version.
func (b Build) InstallAction() fault.Action {
	if b.Version == "" {
		return fault.OnMachine("install")
	}
	return fault.OnMachine("install", b.Version)
}

// Pin is what keeps a project on its own release, while the installer's one pointer serves all projects.
type Pin struct {
	// Own is the newest OpenAlice that the project's data has met.
	Own Build
	// PassedOver names a release that the project does not follow the pointer to, since it has left that release or has failed on it.
	PassedOver string
	// Arrived is the version that the data of a copy had met before it came here, or "".
	Arrived string
	// Unattended is for a start that nobody asked for, which follows the pointer nowhere.
	Unattended bool
}

// Follows reports whether the project's next start takes the release that the pointer names.
func (p Pin) Follows(pointed Build) bool {
	return !p.Unattended && pointed.ReleaseName() != p.PassedOver && !pointed.IsOlderThan(p.Own)
}

// Choose takes what release.Find has returned, and puts the project's own release in its place where that must be started.
func (p Pin) Choose(found release.Release, err error) (release.Release, error) {
	chosen, err := p.chooseOwn(found, err)
	if build := ChoiceOf(chosen).Build(); err == nil && build.ReleaseName() != "" && build.IsOlderThan(Build{Version: p.Arrived}) {
		// The pointer stays behind for as long as any other project of the machine does.
		store := release.StoreOf(build.AppDir)
		for _, installed := range store.Installed() {
			if installed.Version == p.Arrived {
				return store.Get(installed.Name())
			}
		}
	}
	return chosen, err
}

func (p Pin) chooseOwn(found release.Release, err error) (release.Release, error) {
	pointed := ChoiceOf(found).Build()
	switch {
	case p.Own.ReleaseName() == "", err == nil && pointed.AppDir == p.Own.AppDir:
		return found, err
	case err == nil && found.Method == release.MethodDirect && p.Follows(pointed):
		return found, nil
	case err != nil && !errors.Is(err, release.ErrNotInstalled) && !p.Unattended:
		return found, err // a broken pointer is for the user to mend
	}
	if own, gone := p.Own.Choice(); gone == nil {
		return own.Release, nil
	}
	return found, err
}
