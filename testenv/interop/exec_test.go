//go:build linux

package interop

import (
	"strings"
	"testing"

	"alicectl/agent/gateway"
	"alicectl/agent/home"
	"alicectl/testenv/seat"
)

func TestExecDrivesOpenAlicesGateway(t *testing.T) {
	w := newWorld(t)
	dir := w.quietHome(w.Home + "/.openalice")
	id := w.Must("up", "--app-dir", w.reference, "--json").Field("result.runtime.status.aliceProject.id")
	w.Env = w.Env.With("AQ_WS_ID", seat.Field(w.ask("POST", "/api/workspaces", `{"tag":"research","template":"chat"}`), "workspace.id"))
	// This version has the gateway, for Workspaces only, and does not yet say where it is.
	alice := w.only(aliceScript)
	endpoint := gateway.Endpoint{SchemaVersion: 1, ProjectID: id, Home: dir, PID: alice.PID, URL: alice.Environ().Get("OPENALICE_TOOL_BASE_URL")}
	if err := endpoint.Publish(home.At(dir, w.Env.Get)); err != nil {
		t.Fatal(err)
	}

	w.contains(w.Must("exec", "alice-uta").Stdout, "order")
	w.contains(w.Must("exec", "traderhub:board").Stdout, "rotation")
	w.contains(w.alice("think calc --help").Stdout, "--expression STRING")
	w.contains(w.alice("think calc --expression", "6 * 7").Stdout, "42\n")
	refused := w.Run(strings.Fields("--json exec alice think calc")...)
	w.want(refused, "error.code", "EGATEWAY")
	w.contains(refused.Field("error.log"), "expression")

	w.Must("down")
	w.want(w.Run("--json", "exec", "alice"), "error.code", "ENOENDPOINT")
}
