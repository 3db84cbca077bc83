// Package hostkey judges a server's key by the user's known_hosts files, and
// comes to the verdict that OpenSSH would.
package hostkey

import (
	"cmp"
	"crypto/rsa"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"alicectl/agent/api/fault"
	"alicectl/transport/sshconfig"
)

// Known is what the files say about one host.
type Known struct {
	// Name is the host as known_hosts spells it.
	Name string

	config sshconfig.HostKeys
	// principal is the name that a certificate must carry.
	principal string
	entries   []entry
	// portless are the lines about the same host with no port. A matching key there is accepted, but a different one belongs
	// to another sshd, so it does not count as a change.
	portless []entry
	// unread is the failure to read a file, which might hold another key for the host.
	unread error
}

// Load reads the host's files. It fails if one cannot be read and the others say nothing of the host.
func Load(host *sshconfig.Host) (*Known, error) {
	known := &Known{config: host.HostKeys, principal: strings.ToLower(cmp.Or(host.HostKeys.Alias, host.HostName))}
	known.Name = known.principal
	files := slices.Concat(host.HostKeys.UserFiles, host.HostKeys.GlobalFiles)
	if host.HostKeys.Alias == "" && host.Port != 22 {
		known.Name = knownhosts.Normalize(net.JoinHostPort(known.principal, strconv.Itoa(host.Port)))
		known.portless, _ = readEntries(files, known.principal) // the same files fail below
	}
	if known.entries, known.unread = readEntries(files, known.Name); known.unread != nil && len(known.all()) == 0 {
		return nil, unreadable(known.unread)
	}
	return known, nil
}

func (k *Known) all() []entry { return slices.Concat(k.entries, k.portless) }

// Prefer orders host key algorithms so that the server shows a key that is on
// file. Left to itself it may show another, which would look like a change.
func (k *Known) Prefer(algorithms []string) []string {
	rank := func(algorithm string) int {
		keyType, certified := strings.CutSuffix(algorithm, "-cert-v01@openssh.com")
		if strings.HasPrefix(keyType, "rsa-sha2-") {
			keyType = ssh.KeyAlgoRSA
		}
		onFile := func(e entry) bool { return e.marker == "" && e.key.Type() == keyType }
		switch {
		case certified && slices.ContainsFunc(k.all(), func(e entry) bool { return e.marker == markerAuthority }):
			if slices.ContainsFunc(k.entries, onFile) {
				return 0 // good even if another authority signed it
			}
			return 1
		case certified:
			return 5
		case slices.ContainsFunc(k.entries, onFile):
			return 2
		case slices.ContainsFunc(k.portless, onFile):
			return 3
		default:
			return 4
		}
	}
	return slices.SortedStableFunc(slices.Values(algorithms), func(a, b string) int { return rank(a) - rank(b) })
}

// Check returns nil for a key that is vouched for, an error of
// CodeHostKeyUnknown for one that the user might yet accept, and any other
// error for one that must not be used.
func (k *Known) Check(presented ssh.PublicKey) error {
	key := plain(presented)
	certificate, certified := presented.(*ssh.Certificate)
	for _, e := range k.all() {
		if e.marker == markerRevoked && (e.holds(key) || e.holds(presented) || certified && e.holds(certificate.SignatureKey)) {
			return Revoked(k.Name, e.location())
		}
	}
	if bits := rsaBits(key); bits > 0 && bits < k.config.MinRSABits {
		return fault.Errorf(fault.CodeSSHConfig, "the RSA host key of %s has %d bits, and RequiredRSASize is %d",
			k.Name, bits, k.config.MinRSABits).
			WithHint("give the machine a stronger host key")
	}
	if certified && k.certifies(certificate) {
		return nil
	}
	vouches := func(e entry) bool { return e.marker == "" && e.holds(key) }
	if slices.ContainsFunc(k.entries, vouches) {
		return nil
	}
	if offending, found := k.contradicts(key); found {
		return Changed(k.Name, Describe(key), offending.location())
	}
	if slices.ContainsFunc(k.portless, vouches) {
		return nil
	}
	if k.unread != nil {
		return unreadable(k.unread)
	}
	return Unknown(k.Name, Describe(key))
}

func (k *Known) certifies(certificate *ssh.Certificate) bool {
	trusted := slices.ContainsFunc(k.all(), func(e entry) bool {
		return e.marker == markerAuthority && e.holds(certificate.SignatureKey)
	})
	allowed := len(k.config.CAAlgorithms) == 0 || slices.Contains(k.config.CAAlgorithms, certificate.Signature.Format)
	return trusted && allowed && certificate.CertType == ssh.HostCert &&
		new(ssh.CertChecker).CheckCert(k.principal, certificate) == nil
}

// contradicts finds the line that has another key for the host, of the same type if there is one.
func (k *Known) contradicts(key ssh.PublicKey) (offending entry, found bool) {
	for _, e := range k.entries {
		if e.marker == "" && (!found || e.key.Type() == key.Type()) {
			offending, found = e, true
		}
	}
	return offending, found
}

// Revocations lists the file and line of each revocation that covers the host.
func (k *Known) Revocations() []string {
	var locations []string
	for _, e := range k.all() {
		if e.marker == markerRevoked && !slices.Contains(locations, e.location()) {
			locations = append(locations, e.location())
		}
	}
	return locations
}

// Record adds a key to the user's first file, and returns that file's path.
func (k *Known) Record(key ssh.PublicKey) (string, error) {
	if len(k.config.UserFiles) == 0 {
		return "", errors.New("UserKnownHostsFile is none")
	}
	name, file := k.Name, k.config.UserFiles[0]
	if k.config.Hash {
		name = knownhosts.HashHostname(name)
	}
	return file, appendLine(file, name+" "+strings.TrimSpace(string(ssh.MarshalAuthorizedKey(plain(key)))))
}

// Describe gives a key's type and fingerprint.
func Describe(key ssh.PublicKey) string {
	return plain(key).Type() + " " + ssh.FingerprintSHA256(plain(key))
}

func plain(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

func rsaBits(key ssh.PublicKey) int {
	if wrapped, ok := key.(ssh.CryptoPublicKey); ok {
		if public, ok := wrapped.CryptoPublicKey().(*rsa.PublicKey); ok {
			return public.N.BitLen()
		}
	}
	return 0
}
