package home

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/home/statefile"
)

// PinnedPort is the Web port that a home's ports.json pins.
type PinnedPort struct {
	// Port is 0 when the file is absent or pins none.
	Port     int
	File     string
	Modified time.Time
	// Internal are the file's other pins, which are OpenAlice's own business.
	Internal []int
}

// PinnedPort reads ports.json, which OpenAlice writes at its first start.
func (h Home) PinnedPort() (PinnedPort, error) {
	pin := PinnedPort{File: h.Config("ports.json")}
	info, err := os.Stat(pin.File)
	if errors.Is(err, fs.ErrNotExist) {
		return pin, nil
	}
	if err != nil {
		return pin, err
	}
	var ports struct {
		Web       json.Number `json:"web"`
		MCP       json.Number `json:"mcp"`
		UTA       json.Number `json:"uta"`
		Connector json.Number `json:"connector"`
	}
	const hint = `mend it, as in {"web": 47331}, or delete it to let the port be chosen`
	if err := statefile.ReadJSON(pin.File, MaxConfigSize, &ports); err != nil {
		return pin, api.Errorf(api.CodeProjectConfig, "%w", err).WithHint(hint)
	}
	for _, number := range []json.Number{ports.MCP, ports.UTA, ports.Connector} {
		if port := portOf(number); port != 0 {
			pin.Internal = append(pin.Internal, port)
		}
	}
	if ports.Web == "" {
		return pin, nil
	}
	port := portOf(ports.Web)
	if port == 0 {
		return pin, api.Errorf(api.CodePort, "%s: web is %.20s, not a port from 1 to 65535", pin.File, ports.Web).WithHint(hint)
	}
	pin.Port, pin.Modified = port, info.ModTime()
	return pin, nil
}

// portOf takes 80.0 for 80, as JavaScript does, and is 0 for a number that is no port.
func portOf(number json.Number) int {
	if port, _ := number.Float64(); port >= 1 && port <= math.MaxUint16 && port == math.Trunc(port) {
		return int(port)
	}
	return 0
}
