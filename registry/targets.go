package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// keptTargets is how many entries OpenAlice keeps, newest first.
const keptTargets = 32

// targetsFile is remote-targets.json. It is only a cache, so a damaged one reads as empty.
type targetsFile struct {
	Version int                    `json:"version"`
	Targets map[string]targetEntry `json:"targets"`
}

type targetEntry struct {
	LocalPort int    `json:"localPort"`
	UpdatedAt string `json:"updatedAt"`
}

// TargetHash is OpenAlice's name for a home on a machine. This computer has an empty destination.
func TargetHash(machine MachineEntry, home string) string {
	identity, _ := jsontree.Compact([]any{machine.Target, cmp.Or(machine.SSHPort, 22), home}) // strings and a number always encode
	sum := sha256.Sum256(identity)
	return hex.EncodeToString(sum[:])
}

// TargetPorts is the loopback port that each target was given, by TargetHash.
func (r *Registry) TargetPorts() map[string]int {
	ports := map[string]int{}
	if path, err := r.targetsPath(); err == nil {
		for hash, entry := range readTargets(path).Targets {
			ports[hash] = entry.LocalPort
		}
	}
	return ports
}

// RememberTargetPort records a target's port, and that it has just been used.
func (r *Registry) RememberTargetPort(ctx context.Context, hash string, port int) error {
	path, err := r.targetsPath()
	if err != nil {
		return err
	}
	// The file's usual place is in the default home, which must not come back if it has gone missing.
	launch, err := r.Resolve(ctx, api.Selection{Project: api.DefaultProject, Exact: true}, api.Overrides{})
	if err == nil && lineageOf(path).within(lineageOf(launch.Home.Value)) {
		if err := launch.CheckHome(); err != nil {
			return err
		}
	}
	return r.withWriteLock(ctx, func() error {
		cache := readTargets(path)
		delete(cache.Targets, hash)
		newestFirst := slices.SortedFunc(maps.Keys(cache.Targets), func(a, b string) int {
			return cmp.Compare(cache.Targets[b].UpdatedAt, cache.Targets[a].UpdatedAt)
		})
		for _, old := range newestFirst[min(len(newestFirst), keptTargets-1):] {
			delete(cache.Targets, old)
		}
		cache.Targets[hash] = targetEntry{LocalPort: port, UpdatedAt: api.Timestamp(time.Now())}
		data, err := json.MarshalIndent(cache, "", "  ")
		if err == nil {
			err = replaceFile(path, append(data, '\n'))
		}
		if err != nil {
			return fault.Wrap(file.WithoutPath(err), "cannot write %s", path)
		}
		return nil
	})
}

func (r *Registry) targetsPath() (string, error) {
	path, err := r.pathVariable("OPENALICE_REMOTE_STATE_FILE")
	return cmp.Or(path, filepath.Join(r.userHome, ".openalice", "state", "remote-targets.json")), err
}

func readTargets(path string) targetsFile {
	var cache targetsFile
	if data, err := readFile(path); err != nil || json.Unmarshal(data, &cache) != nil || cache.Version != 1 || cache.Targets == nil {
		return targetsFile{Version: 1, Targets: map[string]targetEntry{}}
	}
	maps.DeleteFunc(cache.Targets, func(_ string, entry targetEntry) bool { return entry.LocalPort < 1 || entry.LocalPort > maxPort })
	return cache
}
