package transfer

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"filippo.io/age"
	"golang.org/x/text/transform"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/registry/file"
)

const (
	ageHeader = "age-encryption.org/"
	// maxWorkFactor bounds the memory, 1 GiB, that a file may demand for its passphrase. Ours take 18.
	maxWorkFactor = 20
)

// Passphrase reads or asks for a passphrase. It is called only if one is needed.
type Passphrase func(context.Context) (string, error)

// Encryption says how a backup is encrypted: not at all, to age recipients, or else with a passphrase.
type Encryption struct {
	None       bool
	Recipients []string
	Passphrase Passphrase
}

// Decryption opens a backup: with a file of age identities, or else with a passphrase.
type Decryption struct {
	IdentityFile string
	Passphrase   Passphrase
}

type unencrypted struct{ io.Writer }

func (unencrypted) Close() error { return nil }

// Check fails if a backup could not be encrypted. It gets the passphrase, if there is to be one.
func (e Encryption) Check(ctx context.Context) (err error) {
	if e.None || len(e.Recipients) > 0 {
		_, err = e.encrypt(ctx, io.Discard)
	} else {
		_, err = e.Passphrase.get(ctx)
	}
	return err
}

func (e Encryption) encrypt(ctx context.Context, file io.Writer) (io.WriteCloser, error) {
	if e.None {
		return unencrypted{file}, nil
	}
	if len(e.Recipients) > 0 {
		recipients, err := age.ParseRecipients(strings.NewReader(strings.Join(e.Recipients, "\n")))
		if err != nil { // err is left out, since it may quote a secret key
			return nil, fault.Errorf(fault.CodeUsage, "a recipient is not an age public key").
				WithHint("give a key that begins with age1; age-keygen makes one")
		}
		return age.Encrypt(file, recipients...)
	}
	passphrase, err := e.Passphrase.get(ctx)
	if err != nil {
		return nil, err
	}
	recipient, err := age.NewScryptRecipient(passphrase)
	if err != nil {
		return nil, err
	}
	return age.Encrypt(file, recipient)
}

func (p Passphrase) get(ctx context.Context) (passphrase string, err error) {
	if p != nil {
		passphrase, err = p(ctx)
	}
	if err == nil && passphrase == "" {
		err = fault.Errorf(fault.CodeUsage, "the passphrase is empty")
	}
	return passphrase, err
}

// decrypt returns the archive in a backup file, which need not be encrypted.
func decrypt(ctx context.Context, o *origin.Origin, file io.Reader, key Decryption) (io.Reader, error) {
	in := bufio.NewReaderSize(file, api.StripeSize)
	if head, _ := in.Peek(len(ageHeader)); string(head) != ageHeader {
		if key.IdentityFile != "" {
			return nil, fault.Errorf(api.CodeBackupKey, "an identity was given, but the file is not encrypted").
				WithHint("if it is the right file, leave out --identity")
		}
		return in, nil
	}
	identities := []age.Identity{askedPassphrase(func() (string, error) { return key.Passphrase.get(ctx) })}
	if key.IdentityFile != "" {
		var err error
		if identities, err = readIdentities(o, key.IdentityFile); err != nil {
			return nil, err
		}
	}
	archive, err := age.Decrypt(in, identities...)
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return nil, known
	}
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, fault.Errorf(api.CodeBackupKey, "the backup does not open with that passphrase or identity")
	}
	if err != nil {
		return nil, fault.Errorf(api.CodeBackup, "the backup is damaged: %w", err)
	}
	return archive, nil
}

func readIdentities(o *origin.Origin, name string) ([]age.Identity, error) {
	name, err := o.LocalPath(name)
	if err != nil {
		return nil, err
	}
	keys, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer keys.Close()
	identities, err := age.ParseIdentities(transform.NewReader(keys, file.DecodeBOM()))
	if err != nil { // err is left out, since it may quote the file
		return nil, fault.Errorf(api.CodeBackupKey, "%s is not a file of age identities", name)
	}
	return identities, nil
}

// askedPassphrase is an identity that asks only once the file is known to have a passphrase.
type askedPassphrase func() (string, error)

// Unwrap implements age.Identity.
func (ask askedPassphrase) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	if len(stanzas) == 0 || stanzas[0].Type != "scrypt" {
		return nil, fault.Errorf(api.CodeBackupKey, "the backup is encrypted to a recipient").
			WithHint("give the file that holds its secret key with --identity")
	}
	passphrase, err := ask()
	if err != nil {
		return nil, fault.AsError(err)
	}
	identity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return nil, err
	}
	identity.SetMaxWorkFactor(maxWorkFactor)
	return identity.Unwrap(stanzas)
}
