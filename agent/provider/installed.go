package provider

import (
	"context"
	"errors"
	"sync"

	"alicectl/agent/api"
	"alicectl/agent/proc"
	"alicectl/agent/release"
)

// InstalledVersion is the version of the OpenAlice that the user's own openalice
// command runs. It fails with release.ErrNotInstalled if there is none.
func InstalledVersion(ctx context.Context, environ proc.Environ, userHome string) (string, error) {
	r := Request{Environ: environ, UserHome: userHome, LoginPath: sync.OnceValue(func() string { return LoginPath(ctx, environ) })}
	choice, err := r.native()
	if !errors.Is(err, release.ErrNotInstalled) {
		return choice.Release.Version, err
	}
	choice, err = r.installedBundle()
	if err != nil {
		return "", err
	}
	manifest, err := ReadManifest(choice.AppDir)
	return manifest.Version, err
}

func (r Request) native() (Choice, error) {
	installed, err := release.Find(WithSettingPath(r.Environ, r.Launch.Path.Value), r.UserHome, r.Last.AppDir)
	if errors.Is(err, release.ErrNotInstalled) || (release.IsPackaged(r.Last.AppDir) && installed.Method == release.MethodDirect) {
		installed, err = release.Find(r.withRuntimePath(r.Environ), r.UserHome, r.Last.AppDir)
	}
	installed, err = r.Pin.Choose(installed, err)
	return ChoiceOf(installed), err
}

func (r Request) hasBundle() bool {
	_, err := r.installedBundle()
	return !errors.Is(err, release.ErrNotInstalled)
}

func (r Request) installedBundle() (Choice, error) {
	bundle, found := release.FindBundle(r.withRuntimePath(r.Environ), r.UserHome)
	if !found {
		return Choice{}, release.ErrNotInstalled
	}
	choice, err := r.checkout(api.ProviderBundle, bundle.AppDir)
	choice.Identity = bundle.Identity
	return choice, err
}
