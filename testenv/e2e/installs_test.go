package e2e

import (
	"fmt"
	"strings"
	"testing"

	"alicectl/testenv/sshd"
)

const fakealiceScript = "#!/bin/sh\nexec fakealice \"$@\"\n"

// installWithNPM lays out what npm and Bun leave under prefix, and returns the directory for PATH.
func (u user) installWithNPM(prefix string) string {
	meta := prefix + "/lib/node_modules/openalice"
	payload := meta + "/node_modules/openalice-linux-x64/release"
	u.Write(payload+"/release.json", `{"version":"0.94.0","contentIdentity":"aaaaaaaaaaaaaaaa"}`)
	u.Write(payload+"/share/openalice/package.json", `{"version":"0.94.0"}`)
	u.Write(meta+"/bin/openalice.exe", fakealiceScript)
	u.Write(meta+"/install-source.json", `{"method":"npm"}`)
	u.Link(payload+"/share/openalice", meta+"/share/openalice")
	u.Link("../lib/node_modules/openalice/bin/openalice.exe", prefix+"/bin/openalice")
	return prefix + "/bin"
}

// installBundle lays out what the installer of 0.89 leaves under root.
func (u user) installBundle(root, name, identity string) {
	bundle := u.Checkout(strings.TrimPrefix(root, u.Dir+"/") + "/cli-versions/" + name + "/managed/runtime")
	u.Write(root+"/bin/openalice", fmt.Sprintf("#!/usr/bin/env bash\nexport OPENALICE_MANAGED_RUNTIME_PATH=%s\n"+
		"export OPENALICE_MANAGED_RUNTIME_CONTENT_IDENTITY=%s\nexit 1\n", strings.ReplaceAll(bundle, " ", `\ `), identity))
}

func TestEveryOfficialInstallIsFound(t *testing.T) {
	t.Parallel()
	onPath := func(u user, dir string) { u.Env = u.Env.With("PATH", dir+":"+u.Env.Get("PATH")) }
	for name, test := range map[string]struct {
		install func(user)
		want    string
	}{
		"npm": {func(u user) { onPath(u, u.installWithNPM(u.Dir+"/npm")) }, "bun (aaaaaaaaaaaaaaaa)"},
		"npm, by the path setting": {func(u user) {
			u.Must("config", "set", "--defaults", "path", u.installWithNPM(u.Dir+"/npm"))
		}, "bun (aaaaaaaaaaaaaaaa)"},
		"the installer, in another directory": {func(u user) {
			u.Release(u.Dir+"/opt", "0.94.0", "cccccccccccccccc")
			u.Write(u.Dir+"/opt/bin/openalice", fakealiceScript)
			onPath(u, u.Dir+"/opt/bin")
		}, "bun (cccccccccccccccc)"},
		"the installer of 0.89": {func(u user) {
			u.installBundle(u.DefaultHome(""), "v0.89.2-beta-01", "dddddddddddddddd")
		}, "bundle (dddddddddddddddd)"},
		"the installer of 0.89, in another directory": {func(u user) {
			u.installBundle(u.Dir+"/my apps", "v0.89.2-beta-01", "dddddddddddddddd")
			onPath(u, u.Dir+"/my apps/bin")
		}, "bundle (dddddddddddddddd)"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			test.install(u)
			u.Contains(u.Must("up", "--home", "new").Stdout, test.want)
		})
	}
}

func TestAnInstallOnTheLoginShellsPathIsFoundOverSSH(t *testing.T) {
	u := newUser(t)
	box := u.Machine(sshd.Options{Env: []string{"SHELL=/bin/sh"}})
	u.Write(box.Home+"/.profile", "PATH="+u.installWithNPM(box.Home+"/.nvm")+":$PATH\n")
	u.Must("machine", "add", "box", "--label", "box", "--yes")
	u.Contains(u.Must("--machine", "box", "up").Stdout, "bun (aaaaaaaaaaaaaaaa)")

	manifest := box.Home + "/.nvm/lib/node_modules/openalice/node_modules/openalice-linux-x64/release/release.json"
	u.Write(manifest, `{"version":"0.95.0","contentIdentity":"bbbbbbbbbbbbbbbb"}`)
	u.Equal("what is pending", u.Status("pendingActivation.productVersion", "--machine", "box"), "0.95.0")
}

func TestAProjectFollowsItsInstallerFromBundleToBundleToRelease(t *testing.T) {
	u := newUser(t)
	root := u.DefaultHome("")
	u.installBundle(root, "v0.89.2-beta-01", "dddddddddddddddd")
	u.Must("up")
	u.installBundle(root, "v0.90.1-02", "eeeeeeeeeeeeeeee")
	u.Equal("a restart is required", u.Status("pendingActivation.restartRequired"), "true")
	u.Contains(u.Must("restart").Stdout, "bundle (eeeeeeeeeeeeeeee)")
	u.Must("down")

	u.Remove(root + "/cli-versions")
	u.Remove(root + "/bin")
	u.Release(root, "0.94.0", "aaaaaaaaaaaaaaaa")
	u.Contains(u.Must("up").Stdout, "bun (aaaaaaaaaaaaaaaa)")
	u.Must("down")

	// The release has migrated the home, so an old bundle does not take its place.
	u.Remove(root + "/cli")
	u.installBundle(root, "v0.89.2-beta-01", "dddddddddddddddd")
	u.Fails(1, "ENORUNTIME", words("up"))
}
