package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

// machineVariable tells a fleet's server which of its machines a login is for.
const machineVariable = "ALICECTL_BENCH_MACHINE"

// fleetServer is one SSH server that plays many machines. Each has a HOME of its own,
// and so a Supervisor root and a project of its own; only the uploaded agent is shared.
type fleetServer struct{ *sshd.Server }

func startFleetServer(u *testuser.User, options sshd.Options) fleetServer {
	options.AcceptEnv = machineVariable
	options.Startup = `export ALICECTL_AGENT_DIR="$HOME/agents" HOME="$HOME/$` + machineVariable + `"`
	server := u.Machine(options)
	u.Must("machine", "add", server.Alias, "--label", server.Alias, "--yes") // uploads the agent
	return fleetServer{server}
}

// addMachine makes a machine with one stopped project, and returns its block for ssh_config.
func (s fleetServer) addMachine(tb testing.TB, alias string, port int) string {
	tb.Helper()
	if err := os.MkdirAll(filepath.Join(s.Home, alias, ".openalice", "data"), 0o700); err != nil {
		tb.Fatal(err)
	}
	return fmt.Sprintf("Host %s\n  Port %d\n  SetEnv %s=%[1]s\n", alias, port, machineVariable)
}

// register replaces the user's machines with one for each alias. All aliases begin with m.
func (s fleetServer) register(u *testuser.User, aliases, blocks []string) {
	u.AddHost(strings.Join(blocks, "") + s.HostBlock("m*", s.Via(s.Port)...))
	var entries []string
	for _, alias := range aliases {
		entries = append(entries, fmt.Sprintf(`%[1]q:{"displayName":%[1]q,"sshTarget":%[1]q}`, alias))
	}
	u.Write(u.Home+"/.config/openalice/machines.json", `{"schemaVersion":1,"machines":{`+strings.Join(entries, ",")+`}}`)
}

// Were they taken for aliases of one machine, the benchmarks would show and poll less than they claim.
func TestTheMachinesOfAFleetAreDistinct(t *testing.T) {
	need.Time(t)
	need.Program(t, "ssh")
	programs, err := testuser.Build(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(string(programs)) })
	for name, options := range map[string]sshd.Options{"OpenSSH": {OpenSSH: true}, "embedded": {Embedded: true}} {
		t.Run(name, func(t *testing.T) {
			u := testuser.New(t, programs)
			server := startFleetServer(u, options)
			server.register(u, []string{"m1", "m2"},
				[]string{server.addMachine(t, "m1", server.Port), server.addMachine(t, "m2", server.Port)})
			status := u.Must("status", "--all", "--json").Stdout
			u.Contains(status, server.Home+"/m1/.openalice", server.Home+"/m2/.openalice")
			u.Lacks(status+u.Must("machine", "inspect", "--json").Stdout, "sameAs")
		})
	}
}
