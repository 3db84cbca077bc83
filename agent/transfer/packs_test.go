package transfer

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/agent/release"
	"alicectl/agent/trading"
	"alicectl/registry/file"
)

const alpacaModule = brokerPacksDir + "/alpaca/releases/new/node_modules/sdk/index.js"

func (f *fixture) addPack(engine string) {
	dir := brokerPacksDir + "/" + engine
	f.write(dir+"/active.json", `{"release":"new"}`)
	f.write(dir+"/releases/new/broker-pack.json", `{"version":"0.94.0","entry":"index.js"}`)
	for _, name := range []string{"new/package.json", "new/index.js", "new/node_modules/sdk/index.js", "old/index.js"} {
		f.write(dir+"/releases/"+name, "{}")
	}
	f.link(dir+"/releases/new/node_modules/alias", "sdk")
}

// newPackFixture has an account with its pack, and one without.
func newPackFixture(t *testing.T) *fixture {
	t.Helper()
	f := newFixture(t)
	f.source.Platform, f.source.WithPacks = release.Platform(), true
	f.addPack("alpaca")
	f.write("runtime/other", "x")
	f.write("data/config/other.json", "{}")
	accounts := json.RawMessage(`[{"id":"stocks","presetId":"alpaca"},{"id":"coins","presetId":"okx"}]`)
	f.must(f.source.Home.WriteSecrets(f.from+"/"+accountsFile, home.Secrets{Document: accounts, Sealed: true}))
	return f
}

func (f *fixture) wantActivePackOnly(dir string) {
	f.Helper()
	_, err := trading.PackVersion(home.Home{Dir: dir}, "alpaca")
	f.must(err)
	if !file.MayExist(dir+"/"+alpacaModule) || file.MayExist(dir+"/"+brokerPacksDir+"/alpaca/releases/old") {
		f.Fatalf("got\n%s", f.describe(dir))
	}
}

func TestATrustedPackTravels(t *testing.T) {
	f := newPackFixture(t)
	scan := f.pack().HomeScan
	if needs := scan.NeededPacks; listOf(scan.Runnable) != brokerPacksDir+"/alpaca" || len(needs) != 2 || !needs[0].AtSource || needs[1].AtSource {
		t.Fatalf("got %+v and %+v", scan.Runnable, needs)
	}
	f.receiver.Move = api.Move{Trusted: scan.Runnable}
	f.transfer()
	f.wantActivePackOnly(f.to)
	if file.MayExist(f.to + "/runtime/other") {
		t.Error("the rest of runtime has travelled")
	}
}

func TestAPackIsRefused(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*fixture){
		"without trust":       func(f *fixture) { f.receiver.Move = api.Move{} },
		"of another platform": func(f *fixture) { f.source.Platform = "plan9-x64" },
		"that was not listed": func(f *fixture) {
			f.receiver.Move = api.Move{Trusted: f.pack().HomeScan.Runnable}
			f.addPack("ccxt")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newPackFixture(t)
			spoil(f)
			f.wantCode(f.send(f.pack(), -1, nil).receiveErr, api.CodeTransferStream, "must not carry")
			f.source.WithPacks = false
			if f.transfer(); file.MayExist(f.to + "/runtime") {
				t.Error("what the first attempt left has been published")
			}
		})
	}
}

func TestWhatStaysBehindIsRefused(t *testing.T) {
	t.Parallel()
	for _, entry := range []api.Entry{
		{Path: "state", Kind: api.KindDirectory},
		{Path: "cli-versions", Kind: api.KindSymlink, LinkTarget: "a"}, {Path: "runtime", Kind: api.KindSymlink, LinkTarget: "a"},
	} {
		t.Run(entry.Path, func(t *testing.T) {
			f, m := newFixture(t), manifestOf(entry)
			f.receiver.Move, m.Platform = api.Move{}, release.Platform()
			f.wantCode(f.offer(m, "", ""), api.CodeTransferStream, "must not carry")
		})
	}
}

func TestUntrustedSourcesDoNotJoinAnInstallation(t *testing.T) {
	f := newFixture(t)
	f.write("sources/a/run.js", "x")
	f.write("bin/git", "x")
	f.link("cli", "sources")
	f.to = f.dir + "/there/.openalice"
	f.receiver.Move, f.receiver.Destination.Home = api.Move{}, f.to
	if off := listOf(f.transfer().SwitchedOff); off != "bin\ncli\nsources" || file.MayExist(f.to+"/sources") || file.MayExist(f.to+"/bin") ||
		file.MayExist(f.to+"/cli") || f.arrived("sources"+offMark+"/a/run.js") != "x" {
		t.Fatalf("these are off: %s", off)
	}
}

func TestAnAncestorGivesThePacksThatHaveNotArrived(t *testing.T) {
	f := newPackFixture(t)
	f.transfer()
	f.addPack("ccxt")
	if got := ancestorPacks(f.from, f.to); !slices.Equal(got, []string{brokerPacksDir + "/ccxt"}) {
		t.Fatalf("got %q", got)
	}
}

func TestABackupHoldsTheActivePackWhole(t *testing.T) {
	f := newPackFixture(t)
	f.source.Packing.Exclude = []string{"node_modules", "*.js"}
	archive, _ := f.backUp()
	f.restore(archive)
	f.wantActivePackOnly(f.to)

	f.must(os.RemoveAll(f.from + "/" + brokerPacksDir + "/alpaca/releases"))
	f.addPack("ccxt")
	back := PutBack{Project: f.source.Project, Home: f.source.Home}
	plan, err := back.Plan(t.Context(), FromArchive(bytes.NewReader(archive)))
	f.must(err)
	_, err = back.Apply(t.Context(), FromArchive(bytes.NewReader(archive)), plan.Digest)
	f.must(err)
	f.wantActivePackOnly(f.from)
	_, err = trading.PackVersion(f.source.Home, "ccxt")
	f.must(err)
}

func TestARestoreOnAnotherPlatformWarnsOfItsPacks(t *testing.T) {
	f := newPackFixture(t)
	f.source.Platform = "plan9-x64"
	var said []byte
	f.receiver.Watch = func(event api.Event) {
		line, _ := json.Marshal(event)
		said = append(said, line...)
	}
	if f.backUpAndRestore(); file.MayExist(f.to+"/"+brokerPacksDir) || !bytes.Contains(said, []byte("stocks cannot trade here")) {
		t.Fatalf("it said %s", said)
	}
}
