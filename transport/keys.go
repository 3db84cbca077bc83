package transport

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"alicectl/transport/sshconfig"
)

// identity is a key or a certificate that can be offered.
type identity struct {
	name   string
	public ssh.PublicKey
	// Either signer is set, or encrypted holds a key file that needs its passphrase.
	signer    ssh.Signer
	encrypted []byte
	// algorithms are the signatures that it may make.
	algorithms []string
}

// keyList is the identities of one login, in the order in which they are offered.
type keyList struct {
	identities []identity
	// notes say what was left out, and why.
	notes []string
	// onlyOpenSSH names a key that the ssh program could use and we cannot.
	onlyOpenSSH string
}

func newKeyList(config sshconfig.Auth) *keyList {
	if config.PKCS11Provider != "" {
		return &keyList{onlyOpenSSH: "the PKCS#11 provider " + config.PKCS11Provider}
	}
	return &keyList{}
}

// listKeys orders the keys: configured ones first, since the server limits the attempts, then ssh-agent's others, and last
// those that need a passphrase.
func listKeys(ctx context.Context, config sshconfig.Auth) *keyList {
	list := newKeyList(config)
	inAgent := list.agentKeys(ctx, config.AgentSocket)
	var ready, locked []identity
	for _, file := range config.IdentityFiles {
		if key, usable := list.fileKey(file, inAgent); usable && key.signer != nil {
			ready = append(ready, key)
		} else if usable {
			locked = append(locked, key)
		}
	}
	certificates := readCertificates(config, inAgent)
	if config.IdentitiesOnly {
		inAgent = nil
	}
	for _, key := range slices.Concat(ready, inAgent, locked) {
		for _, certificate := range certificates {
			if sameKey(certificate.Key, key.public) {
				certified := key
				certified.public = certificate
				list.add(certified, config.KeyAlgorithms)
			}
		}
		list.add(key, config.KeyAlgorithms)
	}
	if len(list.identities) == 0 {
		list.note("there is no usable key in ssh-agent or at %s", Excerpt(strings.Join(config.IdentityFiles, ", ")))
	}
	return list
}

func (l *keyList) add(key identity, accepted []string) {
	if slices.ContainsFunc(l.identities, func(other identity) bool { return sameKey(other.public, key.public) }) {
		return
	}
	if key.algorithms = signatureAlgorithms(key.public, accepted); len(key.algorithms) == 0 {
		l.note("PubkeyAcceptedAlgorithms excludes %s", key.name)
		return
	}
	l.identities = append(l.identities, key)
}

func (l *keyList) note(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}

func (l *keyList) agentKeys(ctx context.Context, socket string) []identity {
	if socket == "" {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		l.note("ssh-agent at %s cannot be reached: %s", socket, rootCause(err))
		return nil
	}
	context.AfterFunc(ctx, func() { conn.Close() }) // ctx ends with the login
	signers, err := agent.NewClient(conn).Signers()
	if err != nil {
		l.note("ssh-agent did not list its keys: %v", err)
	}
	var keys []identity
	for _, signer := range signers {
		if public, err := ssh.ParsePublicKey(signer.PublicKey().Marshal()); err == nil {
			keys = append(keys, identity{name: "ssh-agent's " + ssh.FingerprintSHA256(public), public: public, signer: signer})
		}
	}
	return keys
}

// fileKey prefers the agent's copy of a key, which needs no passphrase. The
// file may be just a public key that selects one of the agent's.
func (l *keyList) fileKey(file string, inAgent []identity) (key identity, usable bool) {
	key = identity{name: file, public: readPublicKey(file)}
	isPublic := key.public != nil
	if !isPublic {
		key.public = readPublicKey(file + ".pub")
	}
	content, err := readPrivate(file)
	signer, parseErr := ssh.ParsePrivateKey(content)
	if parseErr == nil {
		return identity{name: file, public: signer.PublicKey(), signer: signer}, true
	}
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](parseErr)
	if isLocked && locked.PublicKey != nil {
		key.public = locked.PublicKey
	}
	for _, held := range inAgent {
		if key.public != nil && sameKey(held.public, key.public) {
			key.signer = held.signer
			return key, true
		}
	}
	switch {
	case isPublic:
		l.note("%s is a public key, and ssh-agent does not hold it", file)
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		l.note("%v", err)
	case key.public != nil && strings.HasPrefix(key.public.Type(), "sk-"):
		l.onlyOpenSSH = "the hardware key " + file
	case isLocked && key.public != nil && canDecrypt(content):
		key.encrypted = content
		return key, true
	default:
		l.onlyOpenSSH = "the format of the key " + file
	}
	return key, false
}

// canDecrypt reads the cipher's name in an encrypted key. The library looks at that only once it has the passphrase.
func canDecrypt(file []byte) bool {
	block, _ := pem.Decode(file)
	if block == nil {
		return false
	}
	body, isOpenSSH := bytes.CutPrefix(block.Bytes, []byte("openssh-key-v1\x00"))
	var header struct {
		Cipher string
		Rest   []byte `ssh:"rest"`
	}
	return !isOpenSSH || (ssh.Unmarshal(body, &header) == nil && (header.Cipher == "aes256-ctr" || header.Cipher == "aes256-cbc"))
}

// readPrivate refuses, as ssh does, a key of ours that others can read.
func readPrivate(file string) ([]byte, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if isOwn(info) && info.Mode().Perm()&0o077 != 0 {
		return nil, fmt.Errorf("%s is ignored because others can read it (mode %04o)", file, info.Mode().Perm())
	}
	return os.ReadFile(file)
}

func readPublicKey(file string) ssh.PublicKey {
	content, _ := os.ReadFile(file) // an unreadable file holds no key
	key, _, _, _, _ := ssh.ParseAuthorizedKey(content)
	return key
}

func readCertificates(config sshconfig.Auth, inAgent []identity) []*ssh.Certificate {
	var keys []ssh.PublicKey
	for _, file := range config.CertificateFiles {
		keys = append(keys, readPublicKey(file))
	}
	for _, file := range config.IdentityFiles {
		keys = append(keys, readPublicKey(file+"-cert.pub"))
	}
	for _, held := range inAgent {
		keys = append(keys, held.public)
	}
	var certificates []*ssh.Certificate
	for _, key := range keys {
		if certificate, ok := key.(*ssh.Certificate); ok {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
