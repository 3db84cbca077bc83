package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/install"
	"alicectl/testenv/mirror"
	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

func fakeRelease(version string) mirror.Release {
	return mirror.Fake(programs.Path("fakealice"), version)
}

// heavy adds a file that does not compress.
func heavy(release mirror.Release, size int) mirror.Release {
	noise := make([]byte, size)
	_, _ = rand.Read(noise)
	return release.WithEntry(mirror.File("share/noise", 0o644, noise))
}

// useMirror starts a mirror, whose newest stable release is the last of these.
func (u user) useMirror(releases ...mirror.Release) *mirror.Server {
	need.Program(u.t, "git")
	server := mirror.Start(u.t)
	for _, release := range releases {
		server.Publish(api.ChannelStable, release)
	}
	u.Env = server.Use(u.Env)
	return server
}

func (u user) installs(outcome string, args ...string) testuser.Result {
	u.t.Helper()
	result := u.Must(append([]string{"install", "--json"}, args...)...)
	u.Equal("the outcome", result.Field("result.outcome"), outcome)
	return result
}

func namesIn(dir string) string {
	var names []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

func pointerOf(root string) string {
	target, _ := os.Readlink(root + "/cli/current")
	return strings.TrimPrefix(target, "releases/")
}

func TestInstallFromNothingToARunningProject(t *testing.T) {
	need.Time(t)
	forEachMachine(t, func(u user, root string) {
		first, second := fakeRelease("0.94.0"), fakeRelease("0.95.0")
		server := u.useMirror(first)
		u.Contains(u.Must("up").Stdout, "built-in Runtime", "To get OpenAlice: alicectl", " install\n")
		u.doctor().finds("runtime.next-start", "pass", "no OpenAlice is installed", ` install"`)
		u.Must("down")
		u.Equal("what other commands asked the mirror", fmt.Sprint(server.Requests()), "[]")

		u.Contains(u.Must("install").Stdout, "Installed OpenAlice 0.94.0 on ", root+"/bin/openalice", "Start it with: alicectl up\n")
		u.Equal("the launchers", namesIn(root+"/bin"), "alice alice-uta alice-workspace openalice traderhub")
		u.Equal("the launcher's version", u.StartCommand(u.Command(root+"/bin/openalice", "--version")).Finish().Stdout, "0.94.0\n")
		u.Contains(u.Read(root+"/cli/provenance/"+first.Name()+".json"), `"updateChannel": "stable"`, mirror.Checksum(first.Archive()))
		u.Contains(u.Must("up").Stdout, "bun ("+first.ID().Identity+")")
		u.Contains(u.Read(root+"/cli/activation.json"), `"confirmed"`)

		// A machine that has the release costs no download, even with an empty cache, and nothing on it changes.
		u.Remove(u.Home + "/.cache")
		before := u.Snapshot(root+"/cli", root+"/bin")
		u.Equal("the bytes sent", u.installs("already-installed").Field("result.sentBytes"), "0")
		u.Equal("the downloads", fmt.Sprint(server.Downloads()), "1")
		u.Equal("the files", u.Snapshot(root+"/cli", root+"/bin"), before)

		server.Publish(api.ChannelStable, second)
		u.Contains(u.Must("install").Stdout, "Installed OpenAlice 0.95.0", "The current release is still "+first.Name())
		u.Equal("what is pending", u.Status("pendingActivation"), "null")
		u.Contains(u.Must("restart").Stdout, "bun ("+first.ID().Identity+")")
		u.Contains(u.Must("history").Stdout, "install 0.94.0", "made current", "install 0.95.0")

		// A damaged release is mended in place, under its running Runtime.
		u.Write(root+"/cli/releases/"+first.Name()+"/VERSION", "spoilt")
		u.Remove(root + "/bin/alice")
		u.Contains(u.installs("repaired", "v0.94.0").Field("warnings"), "restored: VERSION")
		u.Equal("the launchers", namesIn(root+"/bin"), "alice alice-uta alice-workspace openalice traderhub")
		u.WantClass("running")
		u.Must("down")

		u.Remove(root + "/cli/releases/" + first.Name())
		u.Fails(1, "EACTIVATION", words("up"), ` install 0.94.0"`)
		u.Remove(root + "/cli/current")
		u.Fails(1, "ENORUNTIME", words("up"), ` install 0.94.0"`)
		u.installs("installed", "0.94.0")
		u.Must("up")
	})
}

func TestInstallTakesChannelsAndFiles(t *testing.T) {
	u := newUser(t)
	u.Env = u.Env.With("OPENALICE_INSTALL_DIR", u.Dir+"/opt").With("OPENALICE_INSTALL_KEEP_RELEASES", "9")
	stable, beta := fakeRelease("0.94.0"), fakeRelease("0.95.0-beta.2")
	dev, given := stable.With("dev", "a later commit"), fakeRelease("0.93.0")
	server := u.useMirror(stable)
	server.Publish(api.ChannelBeta, beta)
	server.Publish(api.ChannelDev, dev)
	u.Write(u.Home+"/npm.tgz", string(stable.NPM()))
	u.Write(u.Home+"/given.tar.gz", string(given.Archive()))
	u.Write(u.Home+"/given.tar.gz.sha256", mirror.Checksum(given.Archive())+"  "+given.ArchiveName()+"\n")
	for _, test := range []struct {
		args    string
		release mirror.Release
		channel string
	}{
		{"--archive npm.tgz", stable, "pinned"},
		{"0.93.0 --archive given.tar.gz --channel stable", given, "stable"},
		{"--channel beta", beta, "beta"},
		{"--channel dev", dev, "development"},
	} {
		u.Equal("the release", u.installs("installed", words(test.args)...).Field("result.release.name"), test.release.Name())
		u.Equal("the channel", testuser.Field(u.Read(u.Dir+"/opt/cli/provenance/"+test.release.Name()+".json"), "updateChannel"), test.channel)
	}
	u.installs("already-installed")
	u.Equal("the downloads", fmt.Sprint(server.Downloads()), "2")
	u.Contains(u.Must("up").Stdout, "bun ("+stable.ID().Identity+")")
}

func TestInstallRefusesAndLeavesNothing(t *testing.T) {
	u := newUser(t)
	good, swapped, altered := fakeRelease("0.94.0"), fakeRelease("0.92.0"), fakeRelease("0.93.0")
	server := u.useMirror(swapped, altered, good)
	server.Put(mirror.ArchivePath(altered), altered.With("more", "").Archive())
	server.Put(mirror.ArchivePath(swapped), good.Archive())
	server.Put(mirror.ArchivePath(swapped)+".sha256", []byte(mirror.Checksum(good.Archive())))
	server.Put("/beta/manifest.json", []byte(`{"channel":"stable","version":"0.94.0"}`))
	server.Put("/cli/dev/manifest.json", []byte(`<html>Log in to this network</html>`))
	other := "darwin-arm64"
	if good.Platform == other {
		other = "linux-x64"
	}
	for name, content := range map[string][]byte{
		"good": good.Archive(), "other": good.WithPlatform(other).Archive(), "short": good.Archive()[:300],
		"summed": good.Archive(), "summed.sha256": []byte(mirror.Checksum(nil)),
		"failing": good.With("bin/openalice", "#!/bin/sh\necho GLIBC_2.99 not found\nexit 1\n").Archive(),
	} {
		u.Write(u.Home+"/"+name, string(content))
	}
	u.Fails(2, "EUSAGE", words("install latest"), "is not a version")
	u.Fails(2, "EUSAGE", words("install 0.95.0 --archive good"), "holds OpenAlice 0.94.0, not 0.95.0")
	u.Fails(1, "ENORELEASE", words("install 9.9.9"), "there is no release 9.9.9")
	u.Fails(1, "EDOWNLOAD", words("install --channel beta"), "not of beta")
	u.Fails(1, "EDOWNLOAD", words("install --channel dev"), "is not a manifest")
	u.Fails(1, "EARCHIVE", words("install 0.93.0"), "the published one is")
	u.Fails(1, "EARCHIVE", words("install 0.92.0"), "it holds OpenAlice 0.94.0")
	u.Fails(1, "EARCHIVE", words("install --archive short"), "short cannot be installed")
	u.Fails(1, "EARCHIVE", words("install --archive summed"), "summed.sha256")
	u.Fails(1, "EARCHIVE", words("install --archive ."), "not a regular file")
	u.Fails(1, "ENOENT", words("install --archive absent"))
	u.Fails(1, "EPLATFORM", words("install --archive other"), "is for "+other, good.ArchiveName())
	if exists(u.DefaultHome("")) {
		t.Fatal("a refusal made the install root")
	}
	u.Fails(1, "EPLATFORM", words("install --archive failing"), "does not run", "GLIBC_2.99")
	u.Equal("what is left", namesIn(u.DefaultHome("cli"))+namesIn(u.DefaultHome("cli/staging")), "staging")
	u.Equal("the cache", namesIn(cacheOf(u)), good.Platform+".lock")

	downloads := server.Downloads()
	u.Env = u.Env.With("PATH", string(programs))
	u.Fails(1, "EPLATFORM", words("install"), "needs git", "config set path")
	u.Equal("the downloads", fmt.Sprint(server.Downloads()), fmt.Sprint(downloads))
}

func cacheOf(u user) string {
	found, _ := filepath.Glob(u.Home + "/*/*/alicectl/releases") // macOS
	return append(found, u.Home+"/.cache/alicectl/releases")[0]
}

func TestADownloadResumesAndIsKept(t *testing.T) {
	u := newUser(t)
	release := heavy(fakeRelease("0.94.0"), 1<<20)
	server := u.useMirror(release)
	server.CutAfter(300_000)
	u.installs("installed")
	u.Contains(fmt.Sprint(server.Requests()), ".tar.gz bytes=300000-")

	cached, _ := filepath.Glob(cacheOf(u) + "/*.tar.gz")
	u.check(os.Truncate(cached[0], 1000))
	u.Write(strings.TrimSuffix(cached[0], ".tar.gz")+".part", "not the start of it")
	u.Remove(u.DefaultHome(""))
	u.installs("installed")
	u.Equal("the downloads", fmt.Sprint(server.Downloads()), "2")

	server.GoDown()
	u.Remove(u.DefaultHome(""))
	u.Fails(1, "EDOWNLOAD", words("install"), "status 503", "--archive")
	u.Contains(u.installs("installed", "0.94.0").Field("warnings"), "downloaded earlier")
}

func TestACutUploadAndAKilledAgentResume(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	const size = 24 << 20
	box, link := u.AddMachine("box")
	root := box.Home + "/.openalice"
	release := heavy(fakeRelease("0.94.0"), size)
	u.Write(u.Home+"/release.tar.gz", string(release.Archive()))
	command := words("--machine box --archive release.tar.gz")

	// More is sent before the cut than the windows can hold, so the agent must have kept some.
	before := link.Sent()
	link.CutAfter(size * 7 / 8)
	u.installs("installed", command...)
	if sent := link.Sent() - before; sent < size || sent > size*15/8-1<<20 || link.Accepted() != 3 {
		t.Errorf("%d bytes of %d were sent, over %d connections", sent, size, link.Accepted())
	}
	u.Equal("the pointer", pointerOf(root), release.Name())

	// The program's first run is the last moment before the release is published. There it waits for the agent to be killed.
	killer := fakeRelease("0.94.0").With("bin/openalice", fmt.Sprintf(
		"#!/bin/sh\n[ -e %[1]s/tried ] && exit\necho $PPID >%[1]s/agent\nmv %[1]s/agent %[1]s/tried\nexec sleep 60\n", u.Dir))
	u.Write(u.Home+"/release.tar.gz", string(killer.Archive()))
	startAndKill := func(commandToo bool) testuser.Result {
		u.Remove(root)
		u.Remove(u.Dir + "/tried")
		job := u.Start(append([]string{"install"}, command...)...)
		u.Until("the program is tried", func() bool { return exists(u.Dir + "/tried") })
		if commandToo {
			u.check(job.Process.Kill())
		}
		pid, _ := strconv.Atoi(strings.TrimSpace(u.Read(u.Dir + "/tried")))
		for _, process := range u.Processes() {
			if process.PID == pid {
				u.Signal(process, syscall.SIGKILL)
			}
		}
		return job.Finish()
	}
	u.Contains(startAndKill(false).Stdout, "Installed OpenAlice")
	startAndKill(true)
	u.Equal("what is installed", namesIn(root+"/cli/releases")+pointerOf(root)+namesIn(root+"/bin"), "")
	partials, _ := filepath.Glob(root + "/cli/staging/*.part")
	kept := u.Read(partials[0])
	u.Equal("the bytes sent", u.installs("installed", command...).Field("result.sentBytes"), "0")
	u.Equal("what is left", namesIn(root+"/cli/staging"), "")

	// A power cut can leave a kept part with wrong bytes.
	u.Remove(root)
	u.Write(partials[0], kept[:100]+"wrong")
	u.installs("installed", command...)
	u.Equal("the pointer", pointerOf(root), killer.Name())
}

func TestStagingDownloadsOnceForManyMachines(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	release := fakeRelease("0.94.0")
	server := u.useMirror(release)
	var homes []string
	for _, name := range []string{"has", "one", "two", "full"} {
		homes = append(homes, u.Machine(sshd.Options{Alias: name}).Home)
		u.Must("machine", "add", name, "--label", name, "--yes")
	}
	u.installs("installed", "--machine", "has")
	u.Remove(cacheOf(u))
	u.Write(homes[3]+"/.openalice", "a file in the way")

	o, err := origin.New(origin.Options{Environ: u.Env, Executable: programs.Path("alicectl")})
	u.check(err)
	defer o.Close()
	machines, err := o.Fleet(t.Context(), "")
	u.check(err)
	machines = slices.DeleteFunc(machines, origin.Machine.IsLocal)
	source, err := install.Resolve(t.Context(), o, install.Wanted{}, nil)
	u.check(err)
	results := source.Stage(t.Context(), o, machines, nil)
	u.Contains(fmt.Sprint(install.Failure(results)), "1 of 4 machines failed; the first is full")
	outcomes := map[string]string{}
	for _, staged := range results {
		outcomes[staged.Machine.Label] = fmt.Sprintf("%s,%t", staged.Outcome, staged.SentBytes > 0)
	}
	u.Equal("the outcomes", fmt.Sprint(outcomes), "map[full:,false has:already-installed,false one:installed,true two:installed,true]")
	u.Equal("the downloads", fmt.Sprint(server.Downloads()), "2")
	u.Equal("the pointer", pointerOf(homes[1]+"/.openalice"), "")

	// With the Default elsewhere, a suggestion for this machine must name it.
	u.Must("project", "use", "one/default")
	u.Contains(u.Must("up", "--project", "default").Stdout, "alicectl --machine local install\n")
}

func TestInstallPrunesOnlyWhatNoProjectNeeds(t *testing.T) {
	u := newUser(t)
	root := u.DefaultHome("")
	var names []string
	install := func(version string) testuser.Result {
		release := fakeRelease(version)
		names = append(names, release.Name())
		u.useMirror(release)
		return u.installs("installed")
	}
	install("0.94.0")
	u.Must("up", "--home", "stopped")
	u.Must("down", "--home", "stopped")
	install("0.94.1")
	u.Link("releases/"+names[1], root+"/cli/current")
	u.Remove(root + "/cli/activation.json")
	install("0.94.2")
	install("0.94.3")
	u.Equal("what was pruned", install("0.94.4").Field("result.pruned"), "[]")
	u.Equal("what was pruned", install("0.94.5").Field("result.pruned"), `["`+names[2]+`"]`)
	u.Equal("the releases", namesIn(root+"/cli/releases"), strings.Join(slices.Delete(names, 2, 3), " "))
}

func TestInstallDisplacesNoOtherOpenAlice(t *testing.T) {
	t.Parallel()
	release := fakeRelease("0.95.0")
	t.Run("npm", func(t *testing.T) {
		u := newUser(t)
		u.useMirror(release)
		u.Env = u.Env.With("PATH", u.installWithNPM(u.Dir+"/npm")+":"+u.Env.Get("PATH"))
		before := u.Snapshot(u.Dir + "/npm")
		u.Write(u.DefaultHome("data/config/_meta.json"), "{}")
		u.Contains(u.Must("install").Stdout, "not made current", "project default runs OpenAlice 0.94.0")
		u.Contains(u.Must("up").Stdout, "bun (aaaaaaaaaaaaaaaa)")
		// Now the project is known to run npm's, and stays with that.
		u.Equal("made current", u.installs("already-installed").Field("result.madeCurrent"), "true")
		u.Contains(u.Must("restart").Stdout, "bun (aaaaaaaaaaaaaaaa)")
		u.Contains(u.Must("up", "--home", "new").Stdout, "bun ("+release.ID().Identity+")")
		u.Equal("npm's files", u.Snapshot(u.Dir+"/npm"), before)
	})
	t.Run("bundle", func(t *testing.T) {
		u := newUser(t)
		u.useMirror(release)
		u.installBundle(u.DefaultHome(""), "v0.89.2-beta-01", "dddddddddddddddd")
		before := u.Snapshot(u.DefaultHome("bin"))
		u.Contains(u.installs("installed").Field("result.reason"), "older bundle")
		u.Equal("its launcher", u.Snapshot(u.DefaultHome("bin")), before)
	})
	t.Run("a file in the launcher's place", func(t *testing.T) {
		u := newUser(t)
		u.useMirror(release)
		u.Link(programs.Path("alicectl"), u.DefaultHome("bin/openalice"))
		u.Contains(u.installs("installed").Field("warnings"), "was left as it is")
		u.Contains(u.StartCommand(u.Command(u.DefaultHome("bin/openalice"), "version")).Finish().Stdout, api.Release)
	})
}

func TestDoctorListsAgentCLIsAndMissingBrokerPacks(t *testing.T) {
	u := newUser(t)
	u.doctor().finds("runtime.agents", "pass", "does not run OpenAlice")
	u.Release(u.DefaultHome(""), "0.94.0", "aaaaaaaaaaaaaaaa")
	u.Write(u.Home+"/.local/bin/grok", "#!/bin/sh\n")
	u.Write(u.Dir+"/tools/opencode", "#!/bin/sh\n")
	u.Must("config", "set", "path", u.Dir+"/tools")
	u.doctor().finds("runtime.agents", "pass", "grok ("+u.Home+"/.local/bin/grok)", "opencode ("+u.Dir+"/tools/opencode)").
		finds("trading.packs", "pass", "no enabled account")

	u.Write(u.DefaultHome("data/config/accounts.json"), `[{"id":"a","label":"Stocks","presetId":"alpaca"},
		{"id":"b","presetId":"okx","enabled":false},{"id":"c","presetId":"mock-simulator"}]`)
	u.doctor().finds("trading.packs", "fail", "the Broker Pack alpaca, needed for Stocks, is not installed")
	pack := u.DefaultHome("runtime/broker-packs/alpaca")
	u.Write(pack+"/active.json", `{"release":"r"}`)
	u.Write(pack+"/releases/r/broker-pack.json", `{"version":"0.94.0","entry":"index.js"}`)
	u.Write(pack+"/releases/r/package.json", `{}`)
	u.doctor().finds("trading.packs", "fail", "is damaged")
	u.Write(pack+"/releases/r/index.js", "")
	u.doctor().finds("trading.packs", "pass", "alpaca 0.94.0")
	u.Write(u.DefaultHome("data/config/trading.json"), `{"keylessDataSources":["okx"]}`)
	u.doctor().finds("trading.packs", "warn", "ccxt, needed for market data")
}
