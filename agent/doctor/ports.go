package doctor

import (
	"fmt"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/ports"
)

func (p Project) port() api.Check {
	const id = "runtime.port"
	running, pin := p.Ports[ports.Web], p.Pins[ports.Web]
	switch {
	case p.PortConflict != nil:
		return api.Fail.Because(id, p.PortConflict)
	case p.PortErr != nil && running != 0:
		return api.Warn.Because(id, fault.Wrap(p.PortErr, "the next start would fail"))
	case p.PortErr != nil:
		return api.Fail.Because(id, p.PortErr)
	case p.usesUTAPortItself():
		return api.Warn.Check(id, "trading cannot be turned on: the Runtime uses its UTA port, %d, for something else",
			p.Ports[ports.UTA]).
			WithAdvice("restart it with alicectl, which gives the project ports of its own", fault.OnProject("restart"))
	case running != 0 && pin.Port != 0 && running != pin.Port:
		return api.Warn.Check(id, "the Runtime is on port %d, and %s pins the next fresh start to port %d", running, pin.By, pin.Port).
			WithAdvice("to use another port, stop the project and change its port setting")
	case running != 0:
		return api.Pass.Check(id, "the Runtime's ports are its own: %s", portsText(p.Ports))
	case pin.Port != 0:
		return api.Pass.Check(id, "port %d, pinned by %s, is free", pin.Port, pin.By)
	default:
		return api.Pass.Check(id, "no Web port is pinned, so a start finds a free one")
	}
}

// usesUTAPortItself can be true of a Runtime that OpenAlice's CLI started with trading off.
func (p Project) usesUTAPortItself() bool {
	uta := p.Ports[ports.UTA]
	return uta != 0 && (uta == p.Ports[ports.Web] || uta == p.Ports[ports.MCP])
}

func portsText(set ports.Set) string {
	var parts []string
	for _, role := range ports.Roles() {
		if set[role] != 0 {
			parts = append(parts, fmt.Sprintf("%s %d", role, set[role]))
		}
	}
	return strings.Join(parts, ", ")
}
