package e2e

import (
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

// TestScripts runs the transcripts in testdata. Besides testscript's own commands they have:
//
//	exits STATUS PROGRAM ARG...  run a program that must exit so
//	json FIELD VALUE...          check fields of the last command's JSON
//	keep VARIABLE FIELD          keep one
//	port VARIABLE                find a free port
//	checkout VARIABLE            make a stand-in OpenAlice checkout
//	machine ALIAS                start an SSH server; $<ALIAS>_home is its home
//	logins ALIAS COUNT           check how many logins it has had since the last check
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			s := &script{User: testuser.New(env.T().(testing.TB), programs), machines: map[string]*sshd.Server{}, logins: map[string]int{}}
			env.Values[scriptKey{}] = s
			env.Vars = append(append(env.Vars, s.Env...), "CONFIG="+s.Home+testuser.ConfigDir, "USERDIR="+s.Dir,
				"PROGRAMS="+string(programs))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": command((*script).exits), "json": command((*script).json), "keep": command((*script).keep),
			"port": command((*script).port), "checkout": command((*script).checkout),
			"machine": command((*script).machine), "logins": command((*script).countLogins),
		},
	})
}

type scriptKey struct{}

type script struct {
	*testuser.User
	machines map[string]*sshd.Server
	logins   map[string]int
}

func command(run func(*script, *testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) == 0 {
			ts.Fatalf("this command takes arguments, and no !")
		}
		run(ts.Value(scriptKey{}).(*script), ts, args)
	}
}

func (*script) exits(ts *testscript.TestScript, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("the exit status is %d, want %s", status, args[0])
	}
}

func lastField(ts *testscript.TestScript, path string) string {
	return testuser.Result{Stdout: ts.ReadFile("stdout"), Stderr: ts.ReadFile("stderr")}.Field(path)
}

func (*script) json(ts *testscript.TestScript, args []string) {
	for ; len(args) > 0; args = args[2:] {
		if got := lastField(ts, args[0]); got != args[1] {
			ts.Fatalf("%s is %q, want %q", args[0], got, args[1])
		}
	}
}

func (*script) keep(ts *testscript.TestScript, args []string) {
	value := lastField(ts, args[1])
	if value == "" {
		ts.Fatalf("there is no %s", args[1])
	}
	ts.Setenv(args[0], value)
}

func (s *script) port(ts *testscript.TestScript, args []string) { ts.Setenv(args[0], s.FreePort()) }

func (s *script) checkout(ts *testscript.TestScript, args []string) {
	ts.Setenv(args[0], s.Checkout(strings.ToLower(args[0])))
}

func (s *script) machine(ts *testscript.TestScript, args []string) {
	s.machines[args[0]] = s.Machine(sshd.Options{Alias: args[0], Env: args[1:]})
	ts.Setenv(args[0]+"_home", s.machines[args[0]].Home)
}

func (s *script) countLogins(ts *testscript.TestScript, args []string) {
	total := s.machines[args[0]].Connections()
	if since := total - s.logins[args[0]]; strconv.Itoa(since) != args[1] {
		ts.Fatalf("%s has had %d logins, want %s", args[0], since, args[1])
	}
	s.logins[args[0]] = total
}
