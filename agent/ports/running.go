package ports

import (
	"context"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
	"alicectl/probe"
)

// Told reads the ports that a Guardian gave to Alice, or to the child of ours, from its environment.
func Told(environ proc.Environ) Set {
	set := Set{
		Web:       parse(environ.Get(Web.Variable())),
		MCP:       parse(environ.Get(MCP.Variable())),
		UTA:       api.Endpoints{Web: environ.Get("OPENALICE_UTA_URL")}.WebPort(),
		Connector: api.Endpoints{Web: environ.Get("OPENALICE_CONNECTOR_URL")}.WebPort(),
	}
	if environ.Get("OPENALICE_PROJECT_PRODUCT") == string(api.ProductNano) {
		delete(set, UTA) // it is told a port, and can never use it
	}
	return set
}

// Running lists the ports of every Runtime whose processes this account can see, but for that of one home.
func Running(except home.Home) []Use {
	var uses []Use
	for _, process := range proc.List() {
		environ := process.Environ()
		dir := environ.Get("OPENALICE_HOME")
		if environ.Get("OPENALICE_GUARDIAN_PID") == "" || dir == "" || except.Is(dir) {
			continue
		}
		// A Workspace's terminal has Alice's environment too, and may outlive her.
		if lease.OwnerPID(home.At(dir, environ.Get).RuntimeLock()) != process.PID || !process.SharesNetwork() {
			continue
		}
		told := Told(environ)
		for _, role := range Roles() {
			if told[role] != 0 {
				uses = append(uses, Use{Owner: ownerOf(environ), Role: role, Port: told[role], Running: true})
			}
		}
	}
	return uses
}

// ownerOf names the Runtime that a process with this environment belongs to.
func ownerOf(environ proc.Environ) string {
	owner := "the Runtime of " + environ.Get("OPENALICE_HOME")
	if key := environ.Get("OPENALICE_PROJECT_KEY"); key != "" {
		owner += " (project " + key + ")"
	}
	return owner
}

// holderText names a listener that proc.Listener found, or did not.
func holderText(holder proc.Process, visible bool) string {
	if !visible {
		return "another program"
	}
	if environ := holder.Environ(); environ.Get("OPENALICE_LAUNCHER") != "" {
		return holder.String() + ", " + ownerOf(environ)
	}
	return holder.String()
}

// Conflict says why the orders of the running Alice of h could reach another
// project's accounts, or that project's orders hers. It is nil if they cannot.
func Conflict(ctx context.Context, h home.Home, alice proc.Process, utaRuns bool) *fault.Error {
	port := Told(alice.Environ())[UTA]
	if port == 0 || !alice.SharesNetwork() {
		return nil
	}
	fail := func(problem, whom string) *fault.Error {
		return fault.Errorf(fault.CodePortShared, "orders may reach the wrong account: this Runtime's UTA port, %d, is %s %s", port, problem, whom).
			WithHint("a restart by this program gives the project ports of its own").Try(fault.OnProject("restart"))
	}
	others := Running(h)
	if index := slices.IndexFunc(others, func(other Use) bool { return other.Port == port }); index >= 0 {
		return fail("also", others[index].String())
	}
	if utaRuns {
		return nil
	}
	// A trial bind could make a UTA that is just starting fail, so the port is dialled.
	if !answers(ctx, port) {
		return nil
	}
	holder, visible := proc.Listener(ctx, port)
	isOurs := visible && h.Is(holder.Environ().Get("OPENALICE_HOME"))
	if isOurs || !answers(ctx, port) {
		return nil
	}
	return fail("answered by", holderText(holder, visible))
}

func answers(ctx context.Context, port int) bool {
	conn, err := probe.Dial(ctx, port)
	if err == nil {
		conn.Close()
	}
	return err == nil
}
