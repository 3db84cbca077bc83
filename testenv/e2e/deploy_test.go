package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/testenv/mirror"
	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
	"alicectl/testenv/webhook"
)

// deployLine asks for a detached service, so that no test reaches a real systemd.
func deployLine(rest string) []string { return words("deploy --detached --yes " + rest) }

// deploys checks which steps a deployment takes.
func (u user) deploys(rest string, steps ...string) testuser.Result {
	u.t.Helper()
	result := u.Must(append(deployLine(rest), "--json")...)
	u.Equal("the steps", strings.NewReplacer(`"`, "", ",", " ").Replace(result.Field("result.done.#.step")), fmt.Sprint(steps))
	return result
}

func TestDeployTakesOneLoginAndThenChangesNothing(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	box, chat := u.Machine(sshd.Options{}), webhook.Start(t, webhook.Slack)
	server := u.useMirror(fakeRelease("0.94.0"))
	u.Write(u.Home+"/url", chat.URL+"\n")
	line := box.User + "@box --name lab --alerts @url --format slack"

	u.Contains(u.Must(deployLine(line+" --plan")...).Stdout, "register it as box", "create project lab in ~/.openalice-lab", "the Default")
	u.Fails(2, "EUSAGE", words("deploy "+line), "--yes confirms it")
	u.Fails(2, "EUSAGE", deployLine("box --name Lab"), "cannot be the key")
	u.Fails(2, "EUSAGE", deployLine("box --name lab --home lab"), "relative path")
	u.Fails(2, "EUSAGE", deployLine("box --name lab --alerts @missing"), "cannot read")
	u.Equal("the logins and downloads so far", fmt.Sprint(box.Connections(), server.Requests()), "0 []")

	first := u.Must(deployLine(line)...)
	u.Equal("the logins", fmt.Sprint(box.Connections()), "1")
	u.Contains(first.Stderr, "this will:", "install the newest stable OpenAlice")
	u.Contains(first.Stdout, "Deployed box/lab, which is running.", "Guard: guarded; alerts go to slack", "Default: box/lab", "Survives a crash: yes")
	u.Lacks(first.Stdout+first.Stderr+u.Must("history", "--json").Stdout, webhook.Secret)

	// A newer release is no reason to change anything.
	server.Publish(api.ChannelStable, fakeRelease("0.95.0"))
	state := func() string {
		return fmt.Sprint(u.Must("history").Stdout, u.Status("owner.pid"), server.Downloads(), chat.Requests(),
			u.Snapshot(box.Home+"/.openalice/cli", box.Home+"/.crontab"), u.Must("machine", "list", "--json").Stdout)
	}
	before, logins := state(), box.Connections()
	u.Contains(u.Must(words("deploy "+line)...).Stdout, "Nothing was changed. box/lab is running.")
	u.Equal("the logins of a second run", fmt.Sprint(box.Connections()-logins), "1")
	u.Contains(u.deploys("box --name lab --release 0.95.0 --home ~/.openalice-lab").Field("result.notes"), "0.95.0 that you named is not installed")
	u.Fails(2, "EUSAGE", deployLine("box --name lab --home ~/elsewhere"), "does not move it")
	u.Fails(1, "EMACHINECONFIG", deployLine("bob@box --name lab"), "--label")
	u.Equal("the machine", state(), before)

	second := u.deploys("box --name paper", "project", "service")
	u.Equal("whether it is the Default", second.Field("result.isDefault"), "false")
	u.Equal("its release", second.Field("result.status.provider.contentIdentity"), fakeRelease("0.94.0").ID().Identity)
	u.Must("down", "box/paper")
	u.Contains(u.deploys("box --name paper").Field("result.nextActions"), "--project paper up")
	u.WantClass("absent", "box/paper")

	// A new project gets the release that is named, newer or older than the machine's.
	server.Publish(api.ChannelStable, fakeRelease("0.93.0"))
	for key, version := range map[string]string{"newer": "0.95.0", "older": "0.93.0"} {
		line := "box --name " + key + " --release " + version
		u.deploys(line, "project", "release", "service")
		u.Must("restart", "box/"+key)
		again := u.deploys(line)
		u.Equal("its version", again.Field("result.status.productVersion"), version)
		u.Lacks(again.Field("result.notes"), "not installed")
	}
	u.Equal("the pointer", pointerOf(box.Home+"/.openalice"), fakeRelease("0.94.0").Name())
}

func TestDeployGoesOnAfterAFailureAtEachStep(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	box, chat := u.Machine(sshd.Options{}), webhook.Start(t, webhook.Slack)
	home := box.Home + "/lab"
	release := fakeRelease("0.94.0").BeforeStart(`[ ! -e "$OPENALICE_HOME/broken" ] || exit 1`)
	u.Write(u.Home+"/url", chat.URL)
	line := "box --name lab --alerts @url --format slack --home " + home
	fails := func(said ...string) {
		t.Helper()
		result := u.Run(deployLine(line)...)
		if result.Status == 0 {
			t.Fatalf("it did not fail: %+v", result)
		}
		u.Contains(result.Stderr, said...)
	}

	// What cannot work is refused before the machine is even registered.
	u.Write(u.Home+"/mac.tar.gz", string(release.WithPlatform("darwin-x64").Archive()))
	if release.Platform != "darwin-x64" {
		u.Fails(1, "EPLATFORM", deployLine(line+" --archive mac.tar.gz"))
		u.Contains(u.Must("machine", "list").Stdout, "No machine")
	}

	server := u.useMirror(release)
	u.Write(home+"/notes.txt", "not a home")
	fails("Done: put the agent", "could not create project lab", "run the same deploy again")
	u.Remove(home)
	server.Put(mirror.ArchivePath(release), []byte("damaged"))
	fails("Done: create project", "could not install OpenAlice 0.94.0")
	server.Publish(api.ChannelStable, release)
	u.Write(home+"/broken", "")
	fails("Done: install OpenAlice", "could not install a service")

	// Nothing of the machine is needed from the download server now.
	server.GoDown()
	u.Remove(home + "/broken")
	chat.Fail(404)
	fails("Done: make box/lab the Default", "could not send a test")
	guardian := u.Status("owner.pid")
	chat.Override(nil)
	u.Equal("the Guardian", u.deploys(line, "alerts").Field("result.status.owner.pid"), guardian)
}

func TestDeployGoesOnAfterItWasKilledDuringTheStart(t *testing.T) {
	u := newUser(t)
	box := u.Machine(sshd.Options{})
	home := box.Home + "/.openalice-lab"
	u.useMirror(fakeRelease("0.94.0").BeforeStart(`cd "$OPENALICE_HOME"; echo >>starts; while [ -d "$PWD" ] && [ ! -e go ]; do sleep 0.05; done`))
	job := u.Start(deployLine("box --name lab")...)
	u.Until("the start has begun", func() bool { return exists(home + "/starts") })
	u.check(job.Process.Signal(os.Kill))
	job.Finish()

	job = u.Start(deployLine("box --name lab")...)
	job.Await("this will:")
	u.Write(home+"/go", "")
	u.Contains(job.Finish().Stdout, "Deployed box/lab, which is running.", "Default: box/lab")
	u.Equal("the starts", u.Read(home+"/starts"), "\n")
}

func TestDeployLeavesWhatRunsOrMightTrade(t *testing.T) {
	u := newUser(t)
	server := u.useMirror(fakeRelease("0.94.0"))
	u.Write(u.DefaultHome("data/config/_meta.json"), "{}")
	home := u.Dir + "/live"
	u.Must("up", "--home", home, "--app-dir", u.Checkout("app"), "--port", u.FreePort())
	guardian := u.Status("owner.pid", "--home", home)

	// The home is adopted with its Runtime. The local default project has been used, so it stays what a bare command reaches.
	adopted := u.deploys("local --name live --home "+home, "project")
	u.Equal("the Guardian", adopted.Field("result.status.owner.pid"), guardian)
	u.Equal("a crash", adopted.Field("result.survives.crash.answer"), "no")
	u.Contains(adopted.Field("result.toDo.0"), "restarts it once", "--machine local --project live service install")

	u.Must("down", "live")
	u.Contains(u.deploys("local --name live").Field("result.notes"), "has been used before")
	u.WantClass("absent", "live")
	u.Equal("the downloads and the current release", fmt.Sprint(server.Downloads(), pointerOf(u.DefaultHome(""))), "0")
}

func TestDeployUnderSystemdSaysWhatIsLeft(t *testing.T) {
	u := newServiceUser(t)
	u.useMirror(fakeRelease("0.94.0"))
	if os.Getuid() == 0 {
		u.Fails(2, "EUSAGE", words("deploy local --name lab --yes"), "must not run as root", "an account of the project's own")
		u.Lacks(u.Must("project", "list").Stdout, "lab")
	}
	u.Write(u.state+"/refuse-enable", "")
	u.exits(1, "deploy local --name lab --yes", "could not install a service")
	u.Remove(u.state + "/refuse-enable")
	u.Write(u.state+"/refuse-enable-linger", "")
	u.exits(0, "deploy local --name lab --yes", "Survives a crash: yes", "Survives a reboot: no", "Left to do:\n", "enable-linger", "alerts add")
}
