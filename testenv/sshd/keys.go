package sshd

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"
)

// WriteKey makes an Ed25519 key at path, and its public half at path.pub.
func WriteKey(path string) (ssh.Signer, error) {
	_, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	return writeKeyPair(path, key)
}

func writeKeyPair(path string, key crypto.PrivateKey) (ssh.Signer, error) {
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return nil, err
	}
	return signer, errors.Join(
		os.WriteFile(path, pem.EncodeToMemory(block), 0o600),
		os.WriteFile(path+".pub", ssh.MarshalAuthorizedKey(signer.PublicKey()), 0o600))
}

func (m *Machine) hostKeyFiles() []string {
	return []string{filepath.Join(m.dir, "host_ecdsa"), m.HostKeyFile}
}

// writeKeys gives the server two host keys, as real ones have, and the client knowledge of one.
func (m *Machine) writeKeys() error {
	other, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	_, otherErr := writeKeyPair(m.hostKeyFiles()[0], other)
	host, hostErr := WriteKey(m.HostKeyFile)
	client, clientErr := WriteKey(m.IdentityFile)
	if err := errors.Join(otherErr, hostErr, clientErr); err != nil {
		return err
	}
	m.HostKey = host.PublicKey()
	return os.WriteFile(m.AuthorizedKeysFile, ssh.MarshalAuthorizedKey(client.PublicKey()), 0o600)
}
