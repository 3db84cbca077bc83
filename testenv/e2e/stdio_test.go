package e2e

import (
	"os"
	"syscall"
	"testing"

	"alicectl/agent/api"
)

func TestAnAgentEndsAlthoughItsInputStaysOpen(t *testing.T) {
	u := newUser(t)
	input, held, err := os.Pipe()
	u.check(err)
	defer input.Close()
	defer held.Close()
	command := u.Command(programs.Path("alice-agent"), api.RoleFlag, api.RoleAgent)
	command.Stdin = input
	job := u.StartCommand(command)
	job.Await("ALICECTL-AGENT/")
	u.check(job.Process.Signal(syscall.SIGTERM))
	if result := job.Finish(); result.Status != 0 {
		t.Fatalf("the agent ended with %+v", result)
	}
}
