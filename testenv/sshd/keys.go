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

func (s *Server) hostKeyFiles() []string {
	return []string{filepath.Join(s.dir, "host_ecdsa"), s.HostKeyFile}
}

// writeKeys gives the server two host keys, as real ones have, and the client knowledge of one.
func (s *Server) writeKeys() error {
	other, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	_, otherErr := writeKeyPair(s.hostKeyFiles()[0], other)
	host, hostErr := WriteKey(s.HostKeyFile)
	client, clientErr := WriteKey(s.IdentityFile)
	if err := errors.Join(otherErr, hostErr, clientErr); err != nil {
		return err
	}
	s.HostKey = host.PublicKey()
	return os.WriteFile(s.AuthorizedKeysFile, ssh.MarshalAuthorizedKey(client.PublicKey()), 0o600)
}
