package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/testenv/mirror"
	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
	"alicectl/testenv/webhook"
)

// example is one command of a page, with the lines that the page says it prints.
type example struct {
	command, comment string
	prints           []string
}

// examplesOf reads the sh and console blocks of a page. In the latter, a command follows "$ ".
func examplesOf(page string) (examples []example) {
	for _, block := range regexp.MustCompile("(?s)```(sh|console)\n(.*?)\n```").FindAllStringSubmatch(page, -1) {
		for line := range strings.SplitSeq(block[2], "\n") {
			if line, prompted := strings.CutPrefix(line, "$ "); prompted || block[1] == "sh" {
				command, comment, _ := strings.Cut(line, " # ")
				examples = append(examples, example{command: command, comment: comment})
			} else {
				last := &examples[len(examples)-1]
				last.prints = append(last.prints, line)
			}
		}
	}
	return examples
}

// reader is a user who follows the manual, with its servers played by ours.
type reader struct {
	serviceUser
	box *sshd.Server
	// home is ada's, on box.
	home     string
	releases *mirror.Server
	// before has what the page tells the reader to wait for, or the world does, ahead of the command that begins so.
	before map[string]func()
}

func newReader(t *testing.T) reader {
	r := reader{serviceUser: newServiceUser(t), before: map[string]func(){}}
	r.box, r.home = r.readersServer()
	r.Env = r.Env.With("BROWSER", "true")
	r.releases = r.useMirror(fakeRelease("0.94.0"))
	return r
}

// follow types the examples of a page, and checks that each succeeds and prints what the page says.
func (r reader) follow(page string) {
	r.t.Helper()
	text := strings.NewReplacer(
		"ada@", r.box.User+"@",
		"/home/ada", r.home,
		"sftp:nas:alice", r.Dir+"/nas",
		"@phone.txt", "@phone.txt --format ntfy", // the mock's host is not ntfy.sh
		"update --yes", "update --yes --probation 1",
	).Replace(readPage(r.t, page))
	examples := examplesOf(text)
	if len(examples) == 0 {
		r.t.Fatalf("%s has no examples", page)
	}
	for _, step := range examples {
		r.t.Log(step.command)
		if typed := words(step.command); typed[0] == "make" {
			// These are too slow to run here, and one of them is this test.
			r.Contains(readPage(r.t, "Makefile"), "\n"+typed[1]+":")
			continue
		}
		for prefix, prepare := range r.before {
			if strings.HasPrefix(step.command, prefix) {
				prepare()
			}
		}
		r.try(step)
	}
}

func (r reader) try(step example) {
	r.t.Helper()
	job := r.StartCommand(r.Command("sh", "-c", "exec "+step.command))
	if strings.Contains(step.comment, "until Ctrl+C") {
		r.Until(step.command+" has printed", func() bool { return job.SoFar().Stdout != "" })
		for _, line := range step.prints {
			job.Await(line)
		}
		_ = job.Process.Signal(os.Interrupt) // if it has ended by itself, its status says why
	}
	result := job.Finish()
	if result.Status != 0 {
		r.t.Fatalf("%s: %+v", step.command, result)
	}
	for _, line := range step.prints {
		r.Contains("\n"+result.Stdout, "\n"+line+"\n")
	}
}

// addAccount does what the reader does in the Web UI.
func (r reader) addAccount() {
	r.t.Helper()
	r.giveAccount(r.home + "/.openalice-lab")
	r.Must("restart")
	r.wantRole("box/lab", "running active pro")
}

func TestTheExamplesOfTheREADME(t *testing.T) {
	r := newReader(t)
	r.before["alicectl logs -f"] = func() {
		r.Write(r.home+"/.openalice-lab/logs/server.log", "a line to follow, since fakealice logs none\n")
	}
	r.follow("README.md")

	r.Equal("the Default's home", r.Status("home"), r.home+"/.openalice-lab")
	r.Contains(r.Must("status").Stdout, "absent", "stays down until up")
	r.Contains(r.Must("history").Stdout, "service install", "stopped")
}

func TestTheExamplesOfTheBuiltInRuntime(t *testing.T) {
	need.Program(t, "git")
	r := reader{serviceUser: newServiceUser(t), box: &sshd.Server{}}
	r.follow("docs/builtin.md")

	r.WantClass("absent")
	r.Contains(r.Must("history").Stdout, "started", "stopped")
}

func TestAFailureNamesItsCode(t *testing.T) {
	u := newUser(t)
	u.Contains(u.Run("up", "--app-dir", "nowhere").Stderr, "\n  code: ENORUNTIME\n")
	u.Lacks(u.Run("up", "--nonsense").Stderr, "code:")
}

// readersServer has the stand-in for systemd, and an account that is not root.
func (u serviceUser) readersServer() (box *sshd.Server, home string) {
	home = u.Dir + "/ada"
	return u.serverWithSystemd("box", home, u.state), home
}

func (u serviceUser) serverWithSystemd(alias, home, state string) *sshd.Server {
	u.Write(home+"/.profile", "")
	u.Write(state+"/orders", "")
	options := sshd.Options{Alias: alias, Env: []string{"HOME=" + home, "STATE=" + state}}
	if os.Getuid() == 0 {
		options.Shell = u.Dir + "/as-nobody-on-" + alias
		u.Write(options.Shell, fmt.Sprintf("#!/bin/sh\nchmod 755 %[1]s\nchown -hRf %[2]d %[3]s\n"+
			"SHELL=/bin/sh exec %[4]s --reuid %[2]d --regid %[2]d --clear-groups /bin/sh \"$@\"\n",
			programs, nobody, u.Dir, need.Program(u.t, "setpriv")))
	}
	return u.Machine(options)
}

func (r reader) rentSpare() { r.serverWithSystemd("spare", r.Dir+"/spare", r.state+"-spare") }

// The first server's reboot is left to make test-vm.
func TestTheRecipesForRunningAServer(t *testing.T) {
	need.Time(t)
	r := newReader(t)
	r.follow("docs/recipes/first-server.md")
	r.addAccount()

	phone, pulse := webhook.Start(t, webhook.Ntfy), webhook.Start(t, webhook.Healthchecks)
	r.Write(r.Home+"/phone.txt", phone.URL+"\n")
	r.Write(r.Home+"/pulse.txt", pulse.URL+"\n")
	r.follow("docs/recipes/alerts.md")
	phone.AwaitText("alerts from box")
	pulse.Await(1)

	r.follow("docs/recipes/3am.md")
	r.wantRole("box/lab", "running active pro")
}

func TestTheRecipeForAnUpdate(t *testing.T) {
	need.Time(t)
	r := newReader(t)
	r.Must("deploy", "box", "--name", "lab", "--yes")
	r.addAccount()
	r.releases.Publish(api.ChannelStable, fakeRelease("0.95.0"))
	r.before["alicectl rollback"] = func() { r.Contains(r.Must("status").Stdout, "0.95.0") }
	r.follow("docs/recipes/update.md")

	r.Contains(r.Must("status").Stdout, "0.94.0")
	r.wantRole("box/lab", "running active pro")
}

func TestTheRecipeForAMove(t *testing.T) {
	need.Time(t)
	r := newReader(t)
	r.rentSpare()
	r.Must("deploy", "box", "--name", "lab", "--yes")
	r.addAccount()
	r.follow("docs/recipes/move.md")

	r.wantRole("box/lab", "absent retired lite")
	r.wantRole("spare/lab", "running active pro")
	r.Equal("the Default's home", r.Status("home"), r.Dir+"/spare/lab")
}

func TestTheRecipesForBackupsAndADeadServer(t *testing.T) {
	need.Time(t)
	need.Program(t, "restic")
	r := newReader(t)
	r.rentSpare()
	r.Must("deploy", "box", "--name", "lab", "--yes")
	r.addAccount()
	r.Write(r.Home+"/passphrase.txt", "open sesame\n")
	r.before["alicectl project backups"] = func() {
		r.Until("the schedule has made a backup", func() bool { return r.Status("backup.checkedAt") != "" })
	}
	r.follow("docs/recipes/backups.md")
	r.wantRole("box/lab", "running active pro")

	r.box.Stop()
	r.follow("docs/recipes/server-died.md")
	r.wantRole("spare/lab", "running active pro")
	r.Equal("the originals left to retire", r.Status("trading.role.unretired"), "")
}
