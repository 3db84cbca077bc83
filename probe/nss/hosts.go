package nss

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// addressLimit is how long one address may take while another is still to be tried.
const addressLimit = 3 * time.Second

// DialContext is Dial for an http.Transport.
func DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return System{}.Dial(ctx, new(net.Dialer), network, address)
}

// Dial is dialer.DialContext for every name that the system resolves.
func (s System) Dial(ctx context.Context, dialer *net.Dialer, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	// DNS does not hold the names of mDNS, and may be slow to say so.
	isMulticast := strings.HasSuffix(strings.ToLower(strings.TrimSuffix(host, ".")), ".local")
	if isMulticast {
		if addresses := s.Addresses(ctx, network, host); len(addresses) > 0 {
			return dialInTurn(ctx, *dialer, addresses, port)
		}
	}
	conn, err := dialer.DialContext(ctx, network, address)
	if _, unresolved := errors.AsType[*net.DNSError](err); unresolved && !isMulticast {
		if addresses := s.Addresses(ctx, network, host); len(addresses) > 0 {
			return dialInTurn(ctx, *dialer, addresses, port)
		}
	}
	return conn, err
}

// Addresses are those that the system gives for host, in its order. The network is tcp, tcp4 or tcp6.
func (s System) Addresses(ctx context.Context, network, host string) []netip.Addr {
	var addresses []netip.Addr
	for _, line := range s.getent(ctx, "ahosts", host) {
		word, _, _ := strings.Cut(line, " ")
		address, err := netip.ParseAddr(word)
		address = address.Unmap()
		otherFamily := (network == "tcp4" && address.Is6()) || (network == "tcp6" && address.Is4())
		if err == nil && !otherFamily && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// dialInTurn returns the first connection that is made, or the first failure.
func dialInTurn(ctx context.Context, dialer net.Dialer, addresses []netip.Addr, port string) (net.Conn, error) {
	var failure error
	for i, address := range addresses {
		one := dialer
		if i < len(addresses)-1 {
			one.Timeout = addressLimit
		}
		conn, err := one.DialContext(ctx, "tcp", net.JoinHostPort(address.String(), port))
		if err == nil {
			return conn, nil
		}
		failure = cmp.Or(failure, err)
	}
	return nil, failure
}
