package origin

import (
	"context"
	"path/filepath"
)

// TargetPorts is the loopback port that each target was given, by its Hash.
func (o *Origin) TargetPorts() map[string]int { return o.registry.TargetPorts() }

// RememberPort records the loopback port of a pinned target.
func (o *Origin) RememberPort(ctx context.Context, target Target, port int) error {
	return o.registry.RememberTargetPort(ctx, target.Hash(), port)
}

// RelayDir is where running relays keep their owner-private files. It need not exist.
func (o *Origin) RelayDir() string { return filepath.Join(o.registry.Root(), "alicectl", "relay") }
