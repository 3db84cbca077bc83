package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"alicectl/agent/desired"
	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

// wantNothingAt fails if any of the patterns matches a file.
func (u user) wantNothingAt(patterns ...string) {
	u.t.Helper()
	for _, pattern := range patterns {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			u.t.Fatalf("still there: %q", found)
		}
	}
}

func TestPurgeDeletesOneProjectAndNothingElse(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	home, records := box.Home+"/.openalice-lab", box.Home+testuser.ConfigDir+"/alicectl/"
	u.Write(box.Home+"/.crontab", "0 3 * * * theirs\n")
	u.Must("project", "create", "box/lab", "--yes")
	id := u.Status("aliceProject.id", "box/lab")
	u.Must("project", "create", "box/live", "--yes")
	u.Must("up", "box/live", "--port", u.FreePort())
	u.Must("config", "set", "env.KEY", "a-secret-value", "--project", "box/lab")
	definition := u.Supervise("box/lab", "--port", u.FreePort()).Field("result.service.path")
	u.Write(box.Home+"/disk/prices.csv", "1,2")
	u.Link(box.Home+"/disk", home+"/data/prices")

	purge := words("project remove box/lab --purge")
	u.Fails(1, "EOWNED", append(purge, "--confirm", "lab"), "is running", "down")
	u.Must("down", "box/lab")
	before := u.Snapshot(home)
	unasked := u.Run(append(purge, "--yes")...)
	u.Contains(unasked.Stdout, home, "Size: ", "Last backup: none", "Service: detached", "Stays, outside the home: "+box.Home+"/disk")
	u.Contains(unasked.Stderr, "--confirm box/lab")
	u.Fails(2, "EUSAGE", append(purge, "--confirm", "box/live"), "not the name")
	u.Equal("the home after those refusals", u.Snapshot(home), before)

	u.Remove(home + "/data/prices")
	u.Must(words("project backup box/lab --no-encrypt --output lab.tar.zst")...)
	u.Link(box.Home+"/disk", home+"/data/prices")
	term := u.InTerminal("/bin/sh")
	term.Run("alicectl project remove box/lab --purge; echo status $?")
	u.Contains(term.Await("Type box/lab to delete it"), "ago, to "+u.Home+"/lab.tar.zst")
	term.Press("box/lab", "Enter")
	u.Contains(term.Await("status 0"), "Deleted box/lab")

	u.wantNothingAt(home, strings.TrimSuffix(definition, ".detached")+"*", records+"*/"+id+"*")
	u.Equal("the crontab", u.Read(box.Home+"/.crontab"), "0 3 * * * theirs\n")
	u.Equal("what a link led to", u.Read(box.Home+"/disk/prices.csv"), "1,2")
	u.Lacks(u.Read(box.Home+testuser.ConfigDir+"/config.json"), "a-secret-value")
	u.Contains(u.Must("history", "--machine", "box").Stdout, "project remove --purge")
	u.WantClass("running", "box/live")

	// No record of the old project gets in the way of a new one in its place.
	u.Must("project", "create", "box/lab", "--yes")
	u.Must("up", "box/lab", "--port", u.FreePort())
}

func TestPurgeRefusesWhatIsNotPlainlyOneHome(t *testing.T) {
	u := newUser(t)
	home, config := u.Home+"/lab", u.Home+testuser.ConfigDir+"/config.json"
	u.Must("project", "create", "lab", "--home", home, "--yes")
	u.Must("project", "create", "copy", "--home", u.Home+"/copy", "--yes")
	u.Write(home+"/workspaces/workspaces/w1/notes.md", "precious")
	refused := func(code string, says ...string) {
		t.Helper()
		before := u.Snapshot(u.Home)
		u.Fails(1, code, words("project remove lab --purge --confirm lab"), says...)
		u.Equal("the files", u.Snapshot(u.Home), before)
	}
	refusedWhile := func(path, content, code, says string) {
		t.Helper()
		u.Write(path, content)
		refused(code, says)
		u.Remove(path)
	}
	u.Fails(2, "EUSAGE", words("project remove default --purge --confirm default"), "installation")
	refusedWhile(home+"/bin/openalice", "", "ENOTDELETED", "an installation of OpenAlice")
	refusedWhile(home+"/old/data/config/_meta.json", "{}", "ENOTDELETED", "another home")
	refusedWhile(u.Home+"/copy/workspaces/workspaces.json", `{"workspaces":[{"id":"w1","tag":"desk","dir":"`+home+`/workspaces/workspaces/w1"}]}`,
		"ENOTDELETED", "a Workspace of project copy")
	refusedWhile(u.Home+"/.config/systemd/user/mine.service", "[Service]\nExecStart=/usr/bin/openalice run --home "+home+"\n",
		"ESERVICECONFLICT", "mine.service")

	u.check(os.Rename(home, u.Home+"/moved"))
	refused("ENOTDELETED", "unmounted")
	u.Link(u.Home+"/moved", home)
	refused("ENOTDELETED", "is a link")

	// Only an edit by hand can give a project such a home.
	u.Write(u.Home+"/data/config/_meta.json", "{}")
	u.Write(u.Home+"/documents/letter.txt", "")
	for dir, says := range map[string]string{u.Home: "the account's home directory", u.Home + "/documents": "may not be a home"} {
		u.Write(config, `{"schemaVersion":2,"defaults":{"home":"`+u.Dir+`/usual"},"projects":{"lab":{"name":"lab","home":"`+dir+`"}}}`)
		refused("ENOTDELETED", says)
	}
}

func TestAPurgeThatIsCutShortLeavesNothingThatStartsAndCanBeFinished(t *testing.T) {
	u := newUser(t)
	home := u.Home + "/.openalice-lab"
	u.Must("project", "create", "lab", "--yes")
	u.Write(home+"/data/config/accounts.json", `[{"id":"a","presetId":"mock"}]`)
	// The last step before the project is unregistered is the one that fails.
	lock := u.Home + testuser.ConfigDir + "/.alicectl-write.lock"
	u.Remove(lock)
	u.Link(u.Dir+"/nowhere/lock", lock)
	purge := words("project remove lab --purge --confirm local/lab")
	u.Contains(u.Run(purge...).Stderr, "still registered")
	u.wantNothingAt(home + "/data")
	u.Remove(lock)
	u.Fails(1, "ERETIRED", words("up lab"))
	u.Must(purge...)
	u.wantNothingAt(home)
}

func TestAProjectThatHasBeenUpdatedCanBePurged(t *testing.T) {
	user := newUser(t)
	user.Must("project", "create", "lab", "--yes")
	user.Must("project", "use", "lab")
	u := user.runOldRelease(user.Home + "/.openalice-lab")
	u.offer(migrate)
	u.Must(quickUpdate("")...)
	u.Must("down")
	u.Must(words("project remove lab --purge --confirm lab")...)
	u.wantNothingAt(u.dir, u.stateDir()+"/releases/*")
}

func TestRemovingAProjectRemovesItsService(t *testing.T) {
	u := newUser(t)
	u.Must("project", "create", "lab", "--yes")
	definition := u.Supervise("lab", "--port", u.FreePort()).Field("result.service.path")
	u.Must("down", "lab")
	u.Contains(u.Must("project", "remove", "lab", "--yes").Stderr, "has been removed")
	u.wantNothingAt(definition)
	u.Equal("the crontab", u.Read(u.Home+"/.crontab"), "")
	u.Contains(u.Read(u.Home+"/.openalice-lab/data/config/alice-project.json"), "trader")
}

func TestRemovingAMachineNamesWhatRunsAndCleanLeavesOnlyTheHomes(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	box := u.Machine(sshd.Options{})
	add := func(label string) { u.Must("machine", "add", "box", "--label", label, "--yes") }
	add("box")
	for _, key := range words("lab old braked") {
		u.Must("project", "create", "box/"+key, "--yes")
	}
	u.Must(words("config set retired true --project box/old")...)
	u.Must(words("config set env.OPENALICE_TRADING_MODE pro --project box/braked")...)
	u.Must(words("mode readonly --project box/braked")...)
	u.Supervise("box/lab", "--port", u.FreePort())
	u.Must("--machine", "box", "up", "--home", "~/stray", "--port", u.FreePort())
	records := box.Home + testuser.ConfigDir + "/alicectl"
	u.Write(records+"/backups/any.mirror/home/data/config/accounts.json", "[]")
	u.Write(records+"/alerts/phone/destination.json", `{"url":"http://127.0.0.1:`+u.FreePort()+`/secret","format":"json"}`)

	removed := u.Must("machine", "remove", "box", "--yes")
	u.Contains(removed.Stderr, "box/lab is running", "detached service", "stops none of that")
	u.Lacks(removed.Stderr, "box/old")

	add("box")
	clean := words("machine remove box --clean --yes")
	u.Fails(1, "EOWNED", clean, "project lab is running")
	u.Must("down", "box/lab")
	u.Fails(1, "EOWNED", clean, box.Home+"/stray")
	u.Must("--machine", "box", "down", "--home", "~/stray")
	u.AddHost(box.HostBlock("twin"))
	u.Must("machine", "add", "twin", "--label", "twin", "--yes")
	u.Fails(1, "ENOTDELETED", clean, "the same machine and account as twin")
	u.Must("machine", "remove", "twin", "--yes")

	kept := []string{box.Home + "/.openalice-lab", box.Home + "/.openalice-old", box.Home + "/stray", box.Home + testuser.ConfigDir + "/config.json"}
	before := u.Snapshot(kept...)
	cleaned := u.Must(append(clean, "--keep", "1m")...)
	u.Contains(cleaned.Stdout, "detached service", "the alert destinations: phone", "the home: "+box.Home+"/stray", "Kept "+records+"/mode-limits/")
	u.Equal("the homes and the settings", u.Snapshot(kept...), before)
	u.Equal("the crontab", u.Read(box.Home+"/.crontab"), "")
	u.wantNothingAt(box.Home+"/.local/share/alicectl", records+"/[^m]*", records+"/masks")
	u.Until("nothing of ours runs", func() bool {
		return !strings.Contains(strings.Join(u.commandLines(), "\n"), "--internal-role")
	})
	u.Equal("the machines", u.Must("machine", "list", "--json").Field("machines.#"), "0")

	// Neither a role nor the brake was among what went.
	add("again")
	u.Fails(1, "ERETIRED", words("up again/old"))
	u.Must("up", "again/braked", "--port", u.FreePort())
	u.Equal("the mode", u.Process("owner.pid", "again/braked").Environ().Get("OPENALICE_TRADING_MODE"), "readonly")
}

func TestCleanWaitsForAnUpdateThatWasCutShort(t *testing.T) {
	need.Time(t)
	user := newUser(t)
	box, _ := user.AddMachine("box")
	user.Must("project", "use", "box/default")
	u := user.runOldRelease(box.Home + "/.openalice")
	u.Must("down")
	store := desired.Store{StateDir: box.Home + testuser.ConfigDir + "/alicectl"}
	store.Launch.ID = u.Status("aliceProject.id")
	_, err := store.EditReleases(func(record *desired.Releases) {
		record.Update = &desired.Update{ID: "cut", Phase: desired.PhaseStopping, From: record.Current, To: record.Current}
	})
	u.check(err)

	clean := words("machine remove box --clean --yes")
	u.Fails(1, "ENOTDELETED", clean, "the update of project default is not finished", "down")
	u.Must("down")
	u.Must(clean...)
	u.wantNothingAt(store.StateDir)
}

func TestCleanLeavesAProjectOnTheReleaseThatItsDataHasMet(t *testing.T) {
	need.Time(t)
	user := newUser(t)
	box, _ := user.AddMachine("box")
	user.Must("project", "use", "box/default")
	u := user.runOldRelease(box.Home + "/.openalice")
	u.offer(migrate)
	u.Must(quickUpdate("")...)
	u.Must("down")
	u.Link("releases/"+u.old.Name(), u.dir+"/cli/current") // as while another project is on the old one

	cleaned := u.Must(words("machine remove box --clean --yes")...)
	u.Must("machine", "add", "box", "--label", "box", "--yes")
	u.Must("project", "use", "box/default")
	u.Must("up")
	u.Equal("the release", u.Status("productVersion"), "0.95.0")
	u.Contains(cleaned.Stdout, "Kept "+box.Home+testuser.ConfigDir+"/alicectl/releases/")
}

func TestAMachineThatIsGoneCanBeRemovedButNotCleaned(t *testing.T) {
	u := newUser(t)
	_, link := u.AddMachine("box")
	link.Close()
	u.Fails(1, "ESSHUNAVAILABLE", words("machine remove box --clean --yes"), "still registered")
	removed := u.Must(words("machine remove box --yes --json")...)
	u.Equal("what is left", removed.Field("result.left"), "null")
	u.Contains(removed.Field("warnings"), "is not known")
	u.Equal("the status", strconv.Itoa(u.Run("status", "box/default").Status), "2")
}

func (u user) commandLines() (lines []string) {
	for _, p := range u.Processes() {
		lines = append(lines, strings.Join(p.Args(), " "))
	}
	return lines
}

func TestNothingThatEndsAScheduleLosesItsPassphrase(t *testing.T) {
	need.Time(t)
	u := newResticUser(t)
	box, _ := u.AddMachine("box")
	kept := box.Home + testuser.ConfigDir + "/alicectl/repositories"
	u.Write(u.Home+"/env", "SOME_KEY=hunter2env\n")
	schedule := func(key, repository string) {
		u.Must("project", "backup", "box/"+key, "--schedule", "6h", "--repo", "~/"+repository, "--repo-env", "env", "--passphrase-file", "pass")
	}
	told := func(result testuser.Result, repository string) {
		t.Helper()
		u.Contains(result.Stdout+result.Stderr, "the passphrase and keys of ", box.Home+"/"+repository, kept)
		u.Lacks(result.Stdout+result.Stderr, repositoryPassphrase, "hunter2")
	}
	for _, key := range words("lab gone last") {
		u.Must("project", "create", "box/"+key, "--yes")
	}
	schedule("gone", "purged")
	u.Must(words("project backup box/gone --repo ~/purged")...)
	told(u.Must(words("project remove box/gone --purge --confirm box/gone")...), "purged")
	schedule("lab", "removed")
	told(u.Must(words("project remove box/lab --yes")...), "removed")
	schedule("last", "cleaned")
	told(u.Must(words("machine remove box --clean --yes")...), "cleaned")

	files, _ := filepath.Glob(kept + "/*")
	u.Equal("the files that are kept", strconv.Itoa(len(files)), "3")
	for _, path := range files {
		u.Contains(u.Read(path), repositoryPassphrase, "SOME_KEY=hunter2env")
	}
	u.wantNothingAt(filepath.Dir(kept) + "/backups")
	u.Must("machine", "add", "box", "--label", "box", "--yes")
	u.Must(words("project restore --repo ~/purged --to-machine box --to-project back --to-home ~/back")...)
}

func TestPurgeDeletesNoBackupAndNamesEarlierCopies(t *testing.T) {
	u := newUser(t)
	u.AddMachine("box")
	home := u.Home + "/.openalice-lab"
	for _, name := range words("lab other box/far") {
		u.Must("project", "create", name, "--yes")
	}
	purge := words("project remove lab --purge --confirm lab")
	// The first is known only by its record, and the second, whose record is on box, only by its content.
	for project, path := range map[string]string{"other": home + "/other.bin", "box/far": home + "/far.tar.zst"} {
		u.Must("project", "backup", project, "--no-encrypt", "--output", path)
		u.Fails(1, "ENOTDELETED", purge, "backup", path)
		u.Remove(path)
	}

	u.Write(home+"/prices.tar.zst", "no backup")
	u.Must(words("project backup lab --no-encrypt --output lab.tar.zst")...)
	replaced := u.Must(words("project restore lab.tar.zst --replace --project lab --yes --json")...).Field("result.replacement.keptAt")
	retired := home + ".retired-20260102T030405.000Z"
	u.Write(retired+"/sealing.key", "old")
	u.Contains(u.Must(purge...).Stdout, "an earlier copy with its keys: "+replaced, retired)
	u.wantNothingAt(home)
	u.Contains(u.Read(replaced+"/prices.tar.zst")+u.Read(retired+"/sealing.key"), "no backup", "old")
}

func TestLeavingRaisesNoModeAndForgetsNoProgramOrMissingHome(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	box, _ := u.AddMachine("box")
	homeOf := func(key string) string { return box.Home + "/.openalice-" + key }
	savedMode := func(key string) string {
		text, _ := os.ReadFile(homeOf(key) + "/data/config/trading.json") // a home with no mode has no file
		return testuser.Field(string(text), "mode")
	}
	for _, key := range words("removed held braked free unmounted") {
		u.Must("project", "create", "box/"+key, "--yes")
		u.giveAccount(homeOf(key))
	}
	u.Must(words("config set env.OPENALICE_TRADING_MODE readonly --project box/removed")...)
	u.Contains(u.Must(words("project remove box/removed --yes")...).Stderr, "the mode readonly is now saved")
	u.Must(words("config set env.OPENALICE_LITE_MODE 1 --project box/held")...)
	u.Must(words("mode readonly --project box/braked")...)
	checkout := u.Checkout("app")
	for _, name := range words("box/free box/unmounted") {
		u.Must("up", "--project", name, "--app-dir", checkout, "--port", u.FreePort())
		u.Must("down", name)
	}
	u.check(os.Rename(homeOf("unmounted"), box.Home+"/disk"))
	u.check(os.Mkdir(homeOf("unmounted"), 0o700))

	u.Contains(u.Must(words("machine remove box --clean --yes")...).Stdout, "It saves the mode lite in "+homeOf("held"), "not mounted")
	// This file is all that OpenAlice's own CLI goes by.
	for key, mode := range map[string]string{"removed": "readonly", "held": "lite", "braked": "readonly", "free": ""} {
		u.Equal("the mode saved in "+key, savedMode(key), mode)
	}
	u.Must("machine", "add", "box", "--label", "box", "--yes")
	u.Fails(2, "ESTOREDHOMEMISSING", words("up box/unmounted"))
	u.Must("up", "box/free", "--port", u.FreePort())
	u.Equal("the provider", u.Status("provider.kind", "box/free"), "source")
	u.Must(words("config set env.OPENALICE_TRADING_MODE pro --project box/braked")...)
	u.Equal("the mode under a later variable", u.Status("trading.mode", "box/braked"), "readonly")
}
