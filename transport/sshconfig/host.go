// Package sshconfig finds out what the user's ssh would do for a destination.
//
// It asks ssh itself, with -G, because no other reader agrees with OpenSSH on everyday files.
// It parses the files with kevinburke/ssh_config to list aliases, to notice edits, and to resolve
// a host where there is no ssh. In that last case it refuses what only ssh can evaluate.
package sshconfig

import "time"

// Host is the configuration of one destination, with every path and token expanded.
type Host struct {
	// Query is what was asked.
	Query    Query
	User     string
	HostName string
	Port     int

	// At most one of Jumps and ProxyCommand is set.
	Jumps        []Query
	ProxyCommand string
	// Network is "tcp", "tcp4" or "tcp6".
	Network            string
	BindAddress        string
	ConnectTimeout     time.Duration
	ConnectionAttempts int
	// AliveTimeout is how long ssh waits for a silent server. Zero means no limit.
	AliveTimeout time.Duration
	ControlPath  string
	// Env holds NAME=value for each variable of SetEnv and SendEnv.
	Env []string

	Auth     Auth
	HostKeys HostKeys
	// An empty list of algorithms leaves the choice open.
	Ciphers, KeyExchanges, MACs []string

	// OnlyOpenSSH names a setting in force that nothing but OpenSSH carries out.
	OnlyOpenSSH string
	// SessionResets are the -o values that undo settings which would keep a
	// command from running. An ssh too old to have them would refuse them.
	SessionResets []string
	// LabelsPrompts says that this ssh marks a server's questions as the
	// server's, so that none can pass for its own.
	LabelsPrompts bool
}

// Auth says how to prove who the user is.
type Auth struct {
	// Methods are those that are turned on, in order of preference.
	Methods          []string
	IdentityFiles    []string
	CertificateFiles []string
	IdentitiesOnly   bool
	// AgentSocket is empty if no agent is to be used.
	AgentSocket     string
	KeyAlgorithms   []string
	PKCS11Provider  string
	BatchMode       bool
	PasswordPrompts int
	// PassphraseStore names a setting by which ssh spares the user a key's passphrase, now or next time.
	PassphraseStore string
}

// HostKeys says how to prove who the server is.
type HostKeys struct {
	Alias                  string
	UserFiles, GlobalFiles []string
	Checking               Checking
	Hash                   bool
	// TrustLoopback is NoHostAuthenticationForLocalhost.
	TrustLoopback            bool
	Algorithms, CAAlgorithms []string
	MinRSABits               int
}

// Checking is what StrictHostKeyChecking does with an unknown key.
type Checking string

// The kinds of Checking, spelled as ssh takes them. "no" counts as
// CheckAcceptNew, since a changed key is never accepted.
const (
	CheckAsk       Checking = "ask"
	CheckStrict    Checking = "yes"
	CheckAcceptNew Checking = "accept-new"
)
