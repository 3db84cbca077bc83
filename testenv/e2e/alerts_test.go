package e2e

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"alicectl/testenv/testuser"
	"alicectl/testenv/webhook"
)

// filesWith lists the small files under a directory that hold the text.
func (u user) filesWith(dir, text string) (found []string) {
	u.check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, _ := entry.Info(); info != nil && info.Mode().IsRegular() && info.Size() < 1<<20 && strings.Contains(u.Read(path), text) {
			found = append(found, filepath.Base(filepath.Dir(path))+"/"+entry.Name())
		}
		return nil
	}))
	return found
}

func TestAlertsAreSetUpOnAServerAndKeepTheirURLSecret(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	u.Must("machine", "rename", "box", "--label", "Big box", "--yes")
	u.Must("--machine", "box", "create", "alice-project", "--yes", "--name", "lab", "--home", box.Home+"/lab")
	chat, hook, beat := webhook.Start(t, webhook.Discord), webhook.Start(t, webhook.JSON), webhook.Start(t, webhook.Healthchecks)
	var said strings.Builder
	keep := func(result testuser.Result) testuser.Result {
		said.WriteString(result.Stdout + result.Stderr)
		return result
	}
	u.Contains(u.Must(words("alerts --machine box")...).Stdout, "Nobody would be told")
	u.Fails(1, "ENOTFOUND", words("alerts test --machine box"), "no alert destination")
	keep(u.Fails(1, "EALERT", words("alerts add chat --machine box --url "+chat.WrongURL()), "Invalid Webhook Token", "nothing was saved"))
	keep(u.Fails(2, "EUSAGE", words("alerts add "+chat.URL+" --url chat"), "the name"))
	keep(u.Fails(2, "EUSAGE", words("alerts remove "+chat.URL), "the name"))
	keep(u.Fails(2, "EUSAGE", words("alerts add chat --url @"+chat.URL), "not before the URL"))
	keep(u.Fails(2, "EUSAGE", words("alerts add pulse --all --url "+beat.URL), "hide the silence"))

	u.Write(u.Home+"/chat.txt", chat.URL+"\n")
	added := keep(u.Must(words("alerts add chat --machine box --url @chat.txt")...))
	u.Contains(added.Stdout, "Added chat (discord) on Big box. A test message was delivered.")
	u.Contains(added.Stderr, "Big box/lab has no supervisor", "--machine 'Big box' --project lab service install")
	u.Lacks(added.Stderr, "/default")
	chat.AwaitText("Test: alerts from box\n")

	piped := u.Command("alicectl", words("alerts add hook --all --url - --json")...)
	piped.Stdin = strings.NewReader(hook.URL + "\n")
	all := keep(u.StartCommand(piped).Finish())
	u.Equal("the outcomes", all.Field("result.machines.#.destinations.0.outcome"), `["added","added"]`)
	u.Equal("the tests", testuser.Field(hook.Await(2)[1].Body, "phase"), "test")

	chat.Fail(http.StatusGone)
	failed := keep(u.Fails(1, "EALERT", words("alerts test --machine box"), "chat: HTTP status 410"))
	u.Equal("the outcomes", failed.Field("result.machines.0.destinations.#.outcome"), `["failed","delivered"]`)
	keep(u.Fails(1, "EFLEET", words("alerts test --all"), "1 done, 1 failed"))
	u.Contains(keep(u.Must("alerts", "list", "--all")).Stdout, "failing: HTTP status 410", "local", "json")
	u.Equal("the reach", u.Status("guard.alerts", "--machine", "box", "--project", "lab"),
		`{"destinations":["chat","hook"],"heartbeats":[],"failure":"chat: HTTP status 410"}`)
	u.Equal("the files with a URL", strings.Join(u.filesWith(box.Home, webhook.Secret[:6]), " "), "chat/destination.json hook/destination.json")

	u.Contains(keep(u.Must(words("alerts remove chat --all")...)).Stdout, "Skipped this machine", "Removed chat from Big box.")
	u.Fails(1, "EFLEET", words("alerts remove chat --all"))
	u.Equal("the files with a URL", strings.Join(u.filesWith(box.Home, webhook.Secret), " "), "hook/destination.json")
	u.Contains(keep(u.Must("history", "--all")).Stdout, "alerts add chat", "chat added", "chat failed, hook delivered", "chat removed")
	u.Lacks(said.String(), webhook.Secret[:6], strings.Split(chat.URL, "/")[2])
}

func TestASupervisorAlertsAndPingsUntilItIsStopped(t *testing.T) {
	u := newServiceUser(t)
	beat, chat := webhook.Start(t, webhook.UptimeKuma), webhook.Start(t, webhook.Slack)
	u.exits(0, "create alice-project --yes --name lab --home "+u.Home+"/lab")
	u.exits(0, "alerts add pulse --url "+beat.URL, "(heartbeat)", "A ping was delivered", "sends no alert and no ping", "local/lab has no supervisor")
	u.install("--project lab --port " + u.FreePort())
	u.Until("lab is guarded", func() bool {
		return u.exits(0, "status --project lab --json").Field("result.status.guard.guarded") == "true"
	})
	u.Equal("the warnings", u.exits(0, "alerts add chat --url "+chat.URL).Stderr, "")
	u.check(os.Chtimes(u.Home+testuser.ConfigDir+"/alicectl/alerts/pulse/pinged", time.Time{}, time.Now().Add(-time.Minute)))
	beat.Await(2)
	u.Signal(u.processAt(u.exits(0, "status --project lab --json"), guardianPID), syscall.SIGKILL)
	u.Contains(chat.AwaitText("crash on ").Text, "/lab", "Try: alicectl --machine local --project lab ")

	u.exits(0, "up --project default --port "+u.FreePort())
	u.Lacks(u.exits(0, "down --project default").Stderr, "pings")
	u.exits(0, "down --project lab", "the pings to pulse stop")
	u.Lacks(u.exits(0, "down --project lab").Stderr, "pings")
	u.exits(0, "alerts remove pulse", "report the machine as down")
}

func TestWatchPostsToAChatInItsOwnForm(t *testing.T) {
	u := newUser(t)
	chat := webhook.Start(t, webhook.Ntfy)
	u.Must("up", "--port", u.FreePort())
	u.Lacks(u.Fails(1, "EALERT", words("watch --format ntfy --notify "+chat.WrongURL()), "forbidden").Stderr, webhook.Secret[:6])
	job := u.Start(words("watch --interval 1 --format ntfy --notify " + chat.URL)...)
	chat.AwaitText("alicectl is watching local/default")
	job.Await("local/default is running")
	u.Must("down")
	u.Lacks(chat.AwaitText("local/default is stopped").Text, "schemaVersion")
	u.check(job.Process.Signal(os.Interrupt))
	job.Finish()
}
