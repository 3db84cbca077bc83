package home

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/agent/home/statefile"
)

// PortsFile is a home's ports.json. A port that it does not name is 0.
type PortsFile struct {
	Path                     string
	Modified                 time.Time
	Web, MCP, UTA, Connector int
}

// ReadPorts reads ports.json, which need not exist.
func (h Home) ReadPorts() (PortsFile, error) {
	empty := PortsFile{Path: h.Config("ports.json")}
	info, err := os.Stat(empty.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return empty, nil
	}
	if err != nil {
		return empty, err
	}
	var stored struct {
		Web       json.Number `json:"web"`
		MCP       json.Number `json:"mcp"`
		UTA       json.Number `json:"uta"`
		Connector json.Number `json:"connector"`
	}
	const hint = `fix the file, as in {"web": 47331}, or delete it to let the ports be chosen`
	if err := statefile.ReadJSON(empty.Path, MaxConfigSize, &stored); err != nil {
		return empty, fault.Errorf(fault.CodeProjectConfig, "%w", err).WithContentHint(hint)
	}
	file := PortsFile{Path: empty.Path, Modified: info.ModTime()}
	for _, field := range []struct {
		name   string
		number json.Number
		port   *int
	}{
		{"web", stored.Web, &file.Web},
		{"mcp", stored.MCP, &file.MCP},
		{"uta", stored.UTA, &file.UTA},
		{"connector", stored.Connector, &file.Connector},
	} {
		*field.port = portOf(field.number)
		if field.number != "" && *field.port == 0 {
			return empty, fault.Errorf(fault.CodePort, "%s: %s is %.20s, not a port from 1 to 65535", file.Path, field.name, field.number).
				WithHint(hint)
		}
	}
	return file, nil
}

// portOf takes 80.0 for 80, as JavaScript does, and is 0 for a number that is no port.
func portOf(number json.Number) int {
	if port, _ := number.Float64(); port >= 1 && port <= math.MaxUint16 && port == math.Trunc(port) {
		return int(port)
	}
	return 0
}
