//go:build linux

package interop

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/release"
	"alicectl/testenv/mirror"
	"alicectl/testenv/testuser"
)

//nolint:gochecknoglobals // so that the release is read and compressed once in a run
var loadRelease = sync.OnceValues(func() (mirror.Release, error) { return mirror.Load(os.Getenv(releaseVariable)) })

// realRelease is the release under test, from which others can be derived.
func (w world) realRelease() mirror.Release {
	w.t.Helper()
	loaded, err := loadRelease()
	if err != nil {
		w.t.Fatal(err)
	}
	return loaded
}

// useMirror starts a mirror, whose newest stable release is the last of these.
func (w world) useMirror(releases ...mirror.Release) *mirror.Server {
	server := mirror.Start(w.t)
	for _, one := range releases {
		server.Publish(api.ChannelStable, one)
	}
	w.Env = server.Use(w.Env)
	return server
}

// npmPackage is the package that hack/interop/fetch has unpacked the release from, or else one made of the release.
func (w world) npmPackage() string {
	if found, _ := filepath.Glob(os.Getenv(releaseVariable) + "/../../*.tgz"); len(found) == 1 {
		return found[0]
	}
	w.Write(w.Dir+"/package.tgz", string(w.realRelease().NPM()))
	return w.Dir + "/package.tgz"
}

func TestOpenAliceTakesOurInstallForItsOwn(t *testing.T) {
	skipOnCheckout(t)
	w := newEmptyWorld(t)
	box := w.box()
	root := w.quietHome(box.Home + "/.openalice")
	theirs := func(args ...string) testuser.Result {
		t.Helper()
		cmd := w.Command(root+"/bin/openalice", args...)
		cmd.Env = w.Env.With("HOME", box.Home)
		result := w.StartCommand(cmd).Finish()
		if result.Status != 0 {
			t.Fatalf("openalice %q: %+v", args, result)
		}
		return result
	}
	w.Equal("the identity that the mirror computes", w.realRelease().ID().Identity, realIdentity)
	w.Must("project", "use", "box/default")

	w.want(w.Must("install", "--archive", w.npmPackage(), "--json"), "result.current", realName, "result.madeCurrent", "true")
	w.want(theirs("version", "--json"), "version", "0.94.0", "contentIdentity", realIdentity,
		"installSource.method", "direct", "installSource.updateChannel", "pinned", "installSource.selector.value", "v0.94.0")

	w.Write(box.Home+"/.bun/bin/grok", "#!/bin/sh\n")
	w.want(theirs("up", "--json"), "result.runtime.status.provider.contentIdentity", realIdentity)
	w.Contains(w.Read(root+"/cli/activation.json"), `"confirmed"`)
	w.want(w.Must("status", "--json"), "result.status.class", "running", "result.status.pendingActivation", "null")

	// Doctor finds the agents that Alice finds, and misses the pack that she misses.
	site := w.site()
	agents := site.ask("GET", "/api/workspaces/agents", "")
	w.Equal("Alice's grok", testuser.Field(agents, `agents.#(id=="grok").binPath`), box.Home+"/.bun/bin/grok")
	site.ask("POST", "/api/trading/config/uta",
		`{"label":"Stocks","presetId":"alpaca","enabled":true,"guards":[],"presetConfig":{"mode":"paper","apiKey":"none","apiSecret":"none"}}`)
	w.Equal("Alice's pack", testuser.Field(site.ask("GET", "/api/trading/config/broker-packs", ""), `packs.#(engine=="alpaca").source`), "missing")
	doctor := w.Run("doctor", "--json")
	w.Contains(doctor.Field(`result.doctor.checks.#(id=="runtime.agents").summary`), "grok ("+box.Home+"/.bun/bin/grok)")
	w.Contains(doctor.Field(`result.doctor.checks.#(id=="trading.packs").summary`), "alpaca, needed for Stocks, is not installed")

	// What the Runtime has written into its release is no damage.
	w.want(w.Must("install", "--archive", w.npmPackage(), "--json"), "result.outcome", "already-installed")
	next := w.realRelease().WithVersion("0.94.1")
	later := next.WithVersion("0.94.2").BeforeStart(`touch "$OPENALICE_HOME/derived"`)
	w.useMirror(later, next)
	w.want(w.Must("install", "--json"), "result.release.name", next.Name(), "result.current", realName)
	store := release.Store{Root: root, Environ: w.Env}
	if _, err := store.Activate(t.Context(), api.ActivateParams{Name: next.Name()}); err != nil {
		t.Fatal(err)
	}
	w.want(theirs("version", "--json"), "contentIdentity", next.ID().Identity, "installSource.updateChannel", "stable")
	w.want(theirs("status", "--json"), "result.status.pendingActivation.productVersion", "0.94.1")

	// Its rollback goes to the release that was current before, and not to one that is only installed.
	w.Must("install", "0.94.2")
	theirs("rollback", "--yes")
	w.want(theirs("version", "--json"), "contentIdentity", realIdentity)

	theirs("rollback", "--to", later.Name(), "--yes")
	w.want(w.Must("restart", "--json"), "result.runtime.status.provider.contentIdentity", later.ID().Identity)
	w.Read(root + "/derived")
	t.Log("a derived release reports the version", w.Status("productVersion"))
}
