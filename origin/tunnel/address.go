package tunnel

import (
	"context"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe"
	"alicectl/registry"
)

// Targets are given ports just below those that Linux and macOS hand to
// outgoing connections, so that a remembered one is seldom taken.
const (
	firstPort = 30000
	portCount = 2768
	// portTries bounds the search for a free one.
	portTries = 64
	// usualWait allows for a port that was only just closed: an ssh that is being forked holds it for a moment.
	usualWait = 250 * time.Millisecond
)

// Address is where a browser finds a target. It lasts as long as the attachment.
type Address struct {
	// ID is the same for a home on a machine in every run, and differs for every other.
	ID string
	// Host is a name under localhost that no other target has, or 127.0.0.1.
	Host string
	Port int
	// UsualPort is the remembered port if that was taken, and otherwise 0.
	UsualPort int
}

// Authority is the value of a browser's Host header.
func (a Address) Authority() string { return a.Host + ":" + strconv.Itoa(a.Port) }

// URL is the address without a path.
func (a Address) URL() string { return "http://" + a.Authority() }

// hostOf checks the key, because it comes from the agent when only a home was named.
func hostOf(key, id string) string {
	if !registry.ValidKey(key) {
		key = "project"
	}
	return strings.Trim(strings.ReplaceAll(key, "_", "-"), "-") + "-" + id + ".localhost"
}

// listen takes a pinned target's own port, or else one that is no other target's.
func listen(ctx context.Context, target origin.Target, given map[string]int, plainHost bool) (net.Listener, Address, error) {
	hash := target.Hash()
	address := Address{ID: hash[:16], Host: hostOf(target.Selection.Project, hash[:16])}
	if plainHost {
		address.Host = "127.0.0.1"
	}
	if usual := given[hash]; usual != 0 {
		waiting, cancel := context.WithTimeout(ctx, usualWait)
		defer cancel()
		var listener net.Listener
		err := probe.Until(waiting, func() bool {
			listener, _ = listenLoopback(ctx, usual)
			return listener != nil
		})
		if err == nil {
			address.Port = usual
			return listener, address, nil
		}
		address.UsualPort = usual
	}
	// The search begins at a place of the target's own, so that even a fallback is the same each time.
	seed, _ := strconv.ParseUint(hash[:6], 16, 32)
	reserved := slices.Collect(maps.Values(given))
	for i := range portTries {
		address.Port = firstPort + (int(seed)+i)%portCount
		if slices.Contains(reserved, address.Port) {
			continue
		}
		if listener, err := listenLoopback(ctx, address.Port); err == nil {
			return listener, address, nil
		}
	}
	return nil, Address{}, fault.Errorf(fault.CodePortBusy, "none of %d loopback ports could be taken for %s", portTries, target.Pair()).
		WithHint("the relay uses ports %d to %d of 127.0.0.1", firstPort, firstPort+portCount-1)
}
