package home

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"alicectl/agent/api"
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
	data, err := os.ReadFile(pin.File)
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
	if err := json.Unmarshal(data, &ports); err != nil {
		return pin, api.Errorf(api.CodeProjectConfig, "%s cannot be read%s: %w", pin.File, atLine(data, err), err).WithHint(hint)
	}
	for _, number := range []json.Number{ports.MCP, ports.UTA, ports.Connector} {
		if port, err := number.Int64(); err == nil {
			pin.Internal = append(pin.Internal, int(port))
		}
	}
	if ports.Web == "" {
		return pin, nil
	}
	port, err := ports.Web.Int64()
	if err != nil || port < 1 || port > 65535 {
		return pin, api.Errorf(api.CodePort, "%s: web is %s, not a port from 1 to 65535", pin.File, ports.Web).WithHint(hint)
	}
	pin.Port, pin.Modified = int(port), info.ModTime()
	return pin, nil
}
