package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"alicectl/agent/proc"
	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

// linkMaster is the process that holds the link to the first machine.
func (u user) linkMaster() proc.Process {
	u.t.Helper()
	listed := u.Must("machine", "list", "--json")
	pid, _ := strconv.Atoi(listed.Field("machines.0.keptLink.pid"))
	process, found := proc.Find(pid)
	if !found {
		u.t.Fatalf("no link is kept: %+v", listed)
	}
	return process
}

func (u user) linkMasters() []proc.Process {
	return slices.DeleteFunc(u.Processes(), func(p proc.Process) bool { return !slices.Contains(p.Args(), "keeper") })
}

func (u user) linkMastersDir() string {
	return fmt.Sprintf("%s/alicectl-%d", u.Env.Get("TMPDIR"), os.Getuid())
}

func (u user) awaitNoLinkMaster() {
	u.t.Helper()
	u.Until("no link master or socket is left", func() bool {
		sockets, _ := os.ReadDir(u.linkMastersDir())
		return len(u.linkMasters())+len(sockets) == 0
	})
}

func TestAKeptLinkServesLaterCommandsUntilItIsEnded(t *testing.T) {
	for _, transport := range []string{"auto", "system"} {
		t.Run(transport, func(t *testing.T) {
			u := newUser(t)
			if transport == "system" {
				need.Program(t, "ssh")
			}
			u.Env = u.Env.With("ALICECTL_SSH", transport)
			box, link := u.AddMachine("box")
			u.Equal("the link of a command that kept none", u.Must("machine", "list", "--json").Field("machines.0.keptLink"), "null")
			u.Lacks(u.Must("machine", "list").Stdout, "LINK")

			// Output reads to the end, so this would hang if the link master held on to the pipe.
			if _, err := u.Command("alicectl", words("--keep 1h --machine box up")...).Output(); err != nil {
				t.Fatal(err)
			}
			logins, master := link.Accepted(), u.linkMaster()
			u.Contains(u.Must("machine", "list").Stdout, "LINK", "kept, ", " left")
			u.WantClass("running", "--machine", "box")
			u.Must(words("--machine box restart")...)
			u.Contains(u.Must(words("--machine box exec alice inbox list")...).Stdout, "entries")
			u.Contains(u.Run(words("--machine box doctor")...).Stdout, "route.ssh")
			content := u.Trader(1 << 20)
			u.Must(transferTo("box", box.Home+"/lab", "--yes")...)
			u.Equal("the file that travelled", u.Read(box.Home+"/lab/data/large"), content)
			u.Equal("the logins", strconv.Itoa(link.Accepted()), strconv.Itoa(logins))

			u.WantClass("running", "--machine", "box", "--keep", "0")
			u.Equal("the logins with --keep 0", strconv.Itoa(link.Accepted()), strconv.Itoa(logins+1))
			if !u.linkMaster().Is(master) {
				t.Fatal("the link master was replaced")
			}

			u.Contains(u.Must("machine", "disconnect", "box").Stdout, "Ended the kept link to box")
			u.awaitNoLinkMaster()
			u.Contains(u.Must("machine", "disconnect", "box").Stdout, "No link to box")
			u.WantClass("running", "--machine", "box")
			u.awaitNoLinkMaster()
		})
	}
}

func TestAOneTimeCodeIsTypedOnce(t *testing.T) {
	u := newUser(t)
	box := u.Machine(sshd.Options{Challenge: []sshd.Question{{Prompt: "Verification code: ", Answer: "493817"}}})
	u.Env = u.Env.With("ALICECTL_KEEP", "1h")
	u.Fails(1, "ESSHAUTH", words("machine add box --label box --yes"))

	term := u.InTerminal("/bin/sh")
	term.Run("alicectl machine add box --label box --yes; echo left $?")
	term.Await("Verification code:")
	term.Press("", "C-c")
	term.Await("left 1")
	u.awaitNoLinkMaster()

	term.Run("alicectl machine add box --label box --yes; echo added $?")
	term.Await("Verification code:")
	term.Press("493817", "Enter")
	u.Lacks(term.Await("added 0"), "493817")
	term.Tmux("kill-server")
	u.WantClass("absent", "--machine", "box")
	u.Equal("the logins", strconv.Itoa(box.Connections()), "1")
	master := u.linkMaster()
	u.Lacks(strings.Join(append(master.Args(), master.Environ()...), " "), "493817")
}

func TestAKeptLinkEndsWhenIdleAndNotWhileInUse(t *testing.T) {
	u := newUser(t)
	u.AddMachine("box")
	running := u.Start(words("--keep 1ms --machine box run")...)
	u.AwaitClass("running", "--machine", "box", "--keep", "0")
	u.Contains(u.Must("machine", "list").Stdout, "kept, in use")

	u.Fails(2, "EUSAGE", words("machine disconnect box"), "foreground Runtime")

	// A foreground Runtime ends with its command, although the link to its agent does not.
	u.Must(words("--keep 1h --machine box status")...)
	master := u.linkMaster()
	if err := running.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	running.Finish()
	u.AwaitClass("absent", "--machine", "box")
	if !u.linkMaster().Is(master) {
		t.Fatal("the link master was replaced")
	}
	u.Must(words("--keep 1ms --machine box status")...)
	u.awaitNoLinkMaster()
}

func TestCommandsOnAKeptLinkOutlastADisableAndDoNotUndoADisconnect(t *testing.T) {
	u := newUser(t)
	u.AddMachine("box")
	u.Must(words("--keep 1h --machine box status")...)
	running := u.Start(words("--machine box run")...)
	u.AwaitClass("running", "--machine", "box")
	u.Must(words("machine disable box --yes")...)
	u.Must(words("machine enable box --yes")...)
	u.Equal("the kept link", u.Must("machine", "list", "--json").Field("machines.0.keptLink"), "null")
	u.WantClass("running", "--machine", "box")
	if err := running.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	running.Finish()
	u.awaitNoLinkMaster()

	u.Must(words("--keep 1h --machine box up")...)
	following := u.Start(words("--machine box logs -f")...)
	u.Until("the log is being followed", func() bool { return following.SoFar().Stdout != "" })
	u.Must(words("machine disconnect box --yes")...)
	following.Await("answers again")
	u.awaitNoLinkMaster()
}

func TestAKeptLinkIsNotUsedAfterAChange(t *testing.T) {
	u := newUser(t)
	first, _ := u.AddMachine("box")
	second := u.Machine(sshd.Options{Alias: "second"})
	program := u.Dir + "/bin/alicectl"
	u.Write(u.Dir+"/bin/.keep", "")
	if out, err := u.Command("cp", u.Programs.Path("alicectl"), u.Programs.Path("alice-agent"), u.Dir+"/bin").
		CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	u.Contains(u.Status("home", "--machine", "box", "--keep", "1h"), first.Home)
	replaced := func(why string, change func()) {
		t.Helper()
		old := u.linkMaster()
		change()
		u.Must("--machine", "box", "status")
		if u.linkMaster().Is(old) {
			t.Fatalf("the link was used after %s", why)
		}
		u.Until("the old link master has gone", func() bool { return !old.Alive() })
	}
	replaced("an upgrade", func() {
		if err := os.Chtimes(program, time.Time{}, time.Now().Add(time.Hour)); err != nil {
			t.Fatal(err)
		}
	})
	replaced("its agent was deleted", func() { u.Remove(first.Home + "/.local/share/alicectl") })
	replaced("the alias was pointed elsewhere", func() { u.Write(u.SSHConfig, second.HostBlock("box")+first.HostBlock("box-direct")) })
	u.Contains(u.Status("home", "--machine", "box"), second.Home)

	machines := u.Home + testuser.ConfigDir + "/machines.json"
	u.Write(machines, strings.Replace(u.Read(machines), `"sshTarget": "box"`, `"sshTarget": "box-direct"`, 1))
	u.Contains(u.Status("home", "--machine", "box", "--keep", "1h"), first.Home)
	u.Must(words("machine disable box --yes")...)
	u.Equal("the links left to end", u.Must(words("machine disconnect --all --json")...).Field("result.ended"), "1")
	u.awaitNoLinkMaster()
}

func TestAKeptLinkIsNotBelievedWhenAMatchLeadsElsewhere(t *testing.T) {
	u := newUser(t)
	need.Program(t, "ssh")
	first, _ := u.AddMachine("box")
	second := u.Machine(sshd.Options{Alias: "second"})
	away := fmt.Sprintf(`Match originalhost box exec "test -e %s/away"`, u.Dir)
	u.Write(u.SSHConfig, strings.Replace(second.HostBlock("box"), "Host box", away, 1)+first.HostBlock("box"))
	u.Contains(u.Status("home", "--machine", "box", "--keep", "1h"), first.Home)
	u.Write(u.Dir+"/away", "")
	u.Contains(u.Status("home", "--machine", "box"), second.Home)
	u.Remove(u.Dir + "/away")
	u.Must("--machine", "box", "up")
	if !exists(first.Home+"/.openalice") || exists(second.Home+"/.openalice") {
		t.Fatal("the change went to the wrong machine")
	}

	// An edit that is about another host costs no login.
	master := u.linkMaster()
	u.AddHost("Host other\n  Port 2\n")
	u.WantClass("running", "--machine", "box")
	if !u.linkMaster().Is(master) {
		t.Fatal("the link master was replaced")
	}
}

func TestADeadOrFrozenKeptLinkIsReplaced(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	box, link := u.AddMachine("box")
	u.Must(words("--keep 1h --machine box status")...)
	frozen := func(old proc.Process, command string) testuser.Result {
		link.Strand()
		result := u.Must(words(command)...)
		u.Until("the old link master has gone", func() bool { return !old.Alive() })
		return result
	}
	u.Equal("the class", frozen(u.linkMaster(), "--machine box status --json").Field("result.status.class"), "absent")
	u.Lacks(frozen(u.linkMaster(), "--machine box up").Stderr, "was lost")
	u.Equal("the changes", u.Must(words("--machine box history --json")...).Field("result.changes.#"), "1")

	// A command that cannot replace a silent link leaves it, in case it is only slow.
	slow, authorized := u.linkMaster(), u.Read(box.AuthorizedKeysFile)
	link.Freeze()
	logins := link.Accepted()
	u.Write(box.AuthorizedKeysFile, "")
	refused := u.Start(words("--machine box status")...)
	u.Until("a new login is tried", func() bool { return link.Accepted() > logins })
	link.Thaw()
	u.Contains(refused.Finish().Stderr, "refused the login")
	u.WantClass("running", "--machine", "box")
	if !u.linkMaster().Is(slow) {
		t.Fatal("the slow link was given up")
	}
	u.Write(box.AuthorizedKeysFile, authorized)

	stopped := u.linkMaster()
	u.Signal(stopped, syscall.SIGSTOP)
	u.WantClass("running", "--machine", "box", "--keep", "1h")
	u.Signal(stopped, syscall.SIGCONT)
	u.Until("the stopped link master has gone", func() bool { return !stopped.Alive() })

	u.Signal(u.linkMaster(), syscall.SIGKILL)
	u.WantClass("running", "--machine", "box", "--keep", "1h")
	u.linkMaster()
	link.Cut()
	u.awaitNoLinkMaster()
	u.WantClass("running", "--machine", "box")
}

func TestCommandsThatRaceLeaveOneLinkMaster(t *testing.T) {
	u := newUser(t)
	u.AddMachine("box")
	var jobs []*testuser.Job
	for range 5 {
		jobs = append(jobs, u.Start(words("--keep 1h --machine box status")...))
	}
	for _, job := range jobs {
		if result := job.Finish(); result.Status != 0 || result.Stderr != "" {
			t.Fatalf("%+v", result)
		}
	}
	kept := u.linkMaster()
	u.Until("the other link masters have gone", func() bool {
		left := u.linkMasters()
		return len(left) == 1 && left[0].Is(kept)
	})
}

func TestKeepRefusesBadValuesAndASharedDirectory(t *testing.T) {
	u := newUser(t)
	_, link := u.AddMachine("box")
	for _, value := range []string{"600", "-1s", "169h", "soon"} {
		u.Fails(2, "EUSAGE", []string{"status", "--keep=" + value}, "--keep must be", "10m")
	}
	u.Fails(2, "EUSAGE", words("machine disconnect"), "MACHINE or --all")

	u.Must(words("--keep 1h --machine box status")...)
	sockets, _ := filepath.Glob(u.linkMastersDir() + "/*")
	for path, want := range map[string]os.FileMode{u.linkMastersDir(): 0o700, sockets[0]: 0o600} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Fatalf("%s: %v, %v", path, info, err)
		}
	}
	if err := os.Chmod(u.linkMastersDir(), 0o777); err != nil {
		t.Fatal(err)
	}
	logins := link.Accepted()
	u.Contains(u.Must(words("--keep 1h --machine box status")...).Stderr, "cannot be kept", "that you own, with mode 0700")
	u.Equal("the logins", strconv.Itoa(link.Accepted()), strconv.Itoa(logins+1))

	u.Env = u.Env.With("ALICECTL_KEEP", "long")
	u.Fails(2, "EUSAGE", words("status"), "ALICECTL_KEEP")
}

func TestWhatOutlivesACommandHoldsNoneOfItsCallersFiles(t *testing.T) {
	u := newUser(t)
	u.AddMachine("box")
	// The pipe is closed, and Output returns, only if neither the Guardian nor the link master has inherited it.
	if out, err := u.Command("/bin/sh", "-c", "exec 7>&1; alicectl up && alicectl --keep 1h --machine box status").Output(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	u.linkMaster()
	u.WantClass("running")
}
