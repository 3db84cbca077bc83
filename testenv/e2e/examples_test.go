package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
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

// follow types the examples of a page, with the reader's server played by box, and ada's home by home.
func (u user) follow(page string, box *sshd.Server, home string) {
	u.t.Helper()
	u.Env = u.Env.With("BROWSER", "true")
	text := strings.NewReplacer("ada@", box.User+"@", "/home/ada", home).Replace(u.Read(page))
	u.useMirror(fakeRelease("0.94.0"))
	// Tests that run together cannot all have the first port.
	anyPort := regexp.MustCompile(`127\.0\.0\.1:\d+`)
	for _, step := range examplesOf(text) {
		u.t.Log(step.command)
		if typed := words(step.command); typed[0] == "make" {
			// These are too slow to run here, and one of them is this test.
			u.Contains(u.Read("../../Makefile"), "\n"+typed[1]+":")
			continue
		}
		if strings.Contains(step.command, "logs -f") {
			u.Write(home+"/.openalice-lab/logs/server.log", "a line to follow, since fakealice logs none\n")
		}
		job := u.StartCommand(u.Command("sh", "-c", "exec "+step.command))
		if strings.Contains(step.comment, "until Ctrl+C") {
			u.Until(step.command+" has printed", func() bool { return job.SoFar().Stdout != "" })
			for _, line := range step.prints {
				job.Await(line)
			}
			_ = job.Process.Signal(os.Interrupt) // if it has ended by itself, its status says why
		}
		result := job.Finish()
		if result.Status != 0 {
			u.t.Fatalf("%s: %+v", step.command, result)
		}
		for _, line := range step.prints {
			u.Contains("\n"+anyPort.ReplaceAllString(result.Stdout, "127.0.0.1:47331"), "\n"+line+"\n")
		}
	}
}

func TestTheExamplesOfTheREADME(t *testing.T) {
	u := newServiceUser(t)
	box, home := u.readersServer()
	u.follow("../../README.md", box, home)

	u.Equal("the Default's home", u.Status("home"), home+"/.openalice-lab")
	u.WantClass("absent")
	u.Contains(u.Must("history").Stdout, "service install", "stopped")
	u.Contains(u.Must("history", "--machine", "local").Stdout, "started", "stopped")
}

func TestAFailureNamesItsCode(t *testing.T) {
	u := newUser(t)
	u.Contains(u.Run("up", "--app-dir", "nowhere").Stderr, "\n  code: ENORUNTIME\n")
	u.Lacks(u.Run("up", "--nonsense").Stderr, "code:")
}

// readersServer has the stand-in for systemd, and an account that is not root.
func (u serviceUser) readersServer() (box *sshd.Server, home string) {
	home = u.Dir + "/ada"
	u.Write(home+"/.profile", "")
	options := sshd.Options{Env: []string{"HOME=" + home, "STATE=" + u.state}}
	if os.Getuid() == 0 {
		options.Shell = u.Dir + "/as-nobody"
		u.Write(options.Shell, fmt.Sprintf("#!/bin/sh\nchmod 755 %[1]s\nchown -hRf %[2]d %[3]s\n"+
			"SHELL=/bin/sh exec %[4]s --reuid %[2]d --regid %[2]d --clear-groups /bin/sh \"$@\"\n",
			programs, nobody, u.Dir, need.Program(u.t, "setpriv")))
	}
	return u.Machine(options), home
}

// The guide's reboot is left to make test-vm.
func TestTheExamplesOfTheGuide(t *testing.T) {
	u := newServiceUser(t)
	u.Write(u.Home+"/passphrase.txt", "open sesame\n")
	box, home := u.readersServer()
	u.follow("../../docs/guide.md", box, home)

	u.Contains(u.Must("status").Stdout, "absent", "stays down until up")
	if !exists(u.Home + "/lab.tar.zst.age") {
		t.Fatal("there is no backup")
	}
}
