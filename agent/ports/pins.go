package ports

import (
	"math"
	"strconv"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/registry"
)

// writtenByOpenAlice is the Web port that OpenAlice 0.89 puts in every home's ports.json, unasked.
const writtenByOpenAlice = 3002

// Wishes is what a project's settings, variables and files say of its ports.
type Wishes struct {
	Pins Pins
	// PreferredWeb is tried before any other automatic Web port, so that a bookmark keeps working.
	PreferredWeb int
	// FileModified is when ports.json was last written, or zero.
	FileModified time.Time
}

// ReadWishes reads them for a Runtime that would inherit environ. With an error, the rest is still filled in.
func ReadWishes(launch registry.Launch, h home.Home, environ proc.Environ) (Wishes, error) {
	file, err := h.ReadPorts()
	wishes := Wishes{Pins: Pins{}, FileModified: file.Modified}
	if file.Web == writtenByOpenAlice {
		wishes.PreferredWeb, file.Web = file.Web, 0
	}
	for role, port := range (Set{Web: file.Web, MCP: file.MCP, UTA: file.UTA, Connector: file.Connector}) {
		if port != 0 {
			wishes.Pins[role] = Pin{Port: port, By: file.Path, InFile: true}
		}
	}
	if launch.Port.Layer != api.LayerDefault {
		wishes.Pins[Web] = Pin{Port: launch.Port.Value, By: launch.Port.Origin}
	}
	for _, role := range []Role{MCP, UTA, Connector} {
		name := role.Variable()
		text := environ.Get(name)
		if text == "" {
			continue
		}
		by := name
		if _, isSetting := launch.Env[name]; isSetting {
			by = "the setting env." + name
		}
		port := parse(text)
		if port == 0 {
			err = fault.Errorf(fault.CodePort, "%s is not a port from 1 to 65535", by)
			continue
		}
		wishes.Pins[role] = Pin{Port: port, By: by}
	}
	return wishes, err
}

// parse is 0 for what is not a port.
func parse(text string) int {
	port, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || port < 1 || port > math.MaxUint16 {
		return 0
	}
	return port
}
