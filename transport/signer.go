package transport

import (
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/crypto/ssh"
)

// lazySigner offers a public key, and gets at the private one only if the server wants it.
type lazySigner struct {
	identity
	sign func(data []byte, algorithm string) (*ssh.Signature, error)
}

func (s lazySigner) PublicKey() ssh.PublicKey { return s.public }
func (s lazySigner) Algorithms() []string     { return s.algorithms }

func (s lazySigner) Sign(_ io.Reader, data []byte) (*ssh.Signature, error) {
	return s.sign(data, s.algorithms[0])
}

func (s lazySigner) SignWithAlgorithm(_ io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	return s.sign(data, algorithm)
}

// signatureAlgorithms lists the signatures of a key that PubkeyAcceptedAlgorithms allows.
func signatureAlgorithms(key ssh.PublicKey, accepted []string) []string {
	certificate, certified := key.(*ssh.Certificate)
	if certified {
		key = certificate.Key
	}
	algorithms := []string{key.Type()}
	if key.Type() == ssh.KeyAlgoRSA {
		algorithms = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
	}
	return slices.DeleteFunc(algorithms, func(name string) bool {
		if len(accepted) == 0 {
			return name == ssh.KeyAlgoRSA // SHA-1 must be asked for
		}
		if certified {
			name = strings.TrimSuffix(name, "@openssh.com") + "-cert-v01@openssh.com"
		}
		return !slices.Contains(accepted, name)
	})
}

// keyring keeps decrypted keys, since decrypting is slow by design.
type keyring struct {
	mutex   sync.Mutex
	signers map[[sha256.Size]byte]ssh.Signer
}

func (k *keyring) decrypt(file []byte, passphrase string) (ssh.Signer, error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	sum := sha256.Sum256(file)
	if signer, found := k.signers[sum]; found {
		return signer, nil
	}
	signer, err := ssh.ParsePrivateKeyWithPassphrase(file, []byte(passphrase))
	if err != nil {
		return nil, err
	}
	if k.signers == nil {
		k.signers = map[[sha256.Size]byte]ssh.Signer{}
	}
	k.signers[sum] = signer
	return signer, nil
}

func isWrongPassphrase(err error) bool { return errors.Is(err, x509.IncorrectPasswordError) }

func isOwn(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Getuid()
}
