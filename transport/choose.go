package transport

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"alicectl/agent/api/fault"
	"alicectl/transport/logins"
	"alicectl/transport/sshconfig"
)

// inquiryLimit bounds a question to ssh-agent or Kerberos that is asked outside a login.
const inquiryLimit = time.Second

// reasonForSystem says why the ssh program must be used, or is "". It connects to no server, since a login that is
// begun and then handed to ssh counts there as a failed one.
func (d *Dialer) reasonForSystem(ctx context.Context, path path) (string, error) {
	switch choice := d.resolver.Environ.Get("ALICECTL_SSH"); choice {
	case "system":
		return "ALICECTL_SSH=system", nil
	case "", "auto":
	default:
		return "", fault.Errorf(fault.CodeSSHConfig, "ALICECTL_SSH is %q", choice).WithHint("set it to system or auto, or unset it")
	}
	for i, host := range path {
		if host.OnlyOpenSSH != "" {
			return "the setting " + host.OnlyOpenSSH, nil
		}
		if d.resolver.Environ.SSH() == "" {
			continue // a native login may yet do without what only ssh can use
		}
		if d.hasMaster(ctx, host) {
			return "the ControlMaster of " + host.Query.Host, nil
		}
		if reason := d.reasonInCredentials(ctx, host.Auth); reason != "" {
			return reason, nil
		}
		if reason := d.rememberedReason(ctx, path[:i+1]); reason != "" {
			return reason, nil
		}
	}
	return "", nil
}

// reasonInCredentials finds a way to log in that only ssh has, unless a configured key is ready for use.
func (d *Dialer) reasonInCredentials(ctx context.Context, auth sshconfig.Auth) string {
	if slices.Contains(auth.Methods, "publickey") {
		reason, ready := reasonInKeys(auth, nil)
		if reason != "" { // ssh-agent may hold that key
			reason, ready = reasonInKeys(auth, agentIdentities(ctx, auth))
		}
		if ready || reason != "" {
			return reason
		}
	}
	for _, method := range auth.Methods {
		if method == "hostbased" || (method == "gssapi-with-mic" && (len(auth.Methods) == 1 || d.hasTicket(ctx))) {
			return "authentication by " + method
		}
	}
	return ""
}

// reasonInKeys names a configured key that needs ssh. If another can be used as it is, it reports ready instead.
func reasonInKeys(auth sshconfig.Auth, inAgent []identity) (reason string, ready bool) {
	list := newKeyList(auth)
	for _, file := range auth.IdentityFiles {
		switch key, usable := list.fileKey(file, inAgent); {
		case usable && key.signer != nil:
			return "", true
		case usable && auth.PassphraseStore != "":
			list.onlyOpenSSH = "the setting " + auth.PassphraseStore
		}
	}
	return list.onlyOpenSSH, false
}

// agentIdentities are ssh-agent's keys, to be looked at and not to sign with.
func agentIdentities(ctx context.Context, auth sshconfig.Auth) []identity {
	ctx, cancel := context.WithTimeout(ctx, inquiryLimit)
	defer cancel()
	return new(keyList).agentKeys(ctx, auth.AgentSocket)
}

// hasTicket reports whether the user is logged in to Kerberos. Many systems turn GSSAPI on for every host.
func (d *Dialer) hasTicket(ctx context.Context) bool {
	klist := d.resolver.Environ.Program("klist")
	if klist == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, inquiryLimit)
	defer cancel()
	check := exec.CommandContext(ctx, klist, "-s")
	check.Env = d.resolver.Environ.With()
	return check.Run() == nil
}

// rememberedReason is why an earlier login to the end of the path, with the same keys, had to be handed to ssh.
func (d *Dialer) rememberedReason(ctx context.Context, path path) string {
	return d.logins.Read(path.server()).FallbackReason(sync.OnceValue(func() string { return keysDigest(ctx, path) }))
}

// remember notes a login that only the server could show to need ssh.
func (d *Dialer) remember(need *needsOpenSSH, proven bool) {
	d.logins.Update(need.server, func(r *logins.Record) { r.FallBack(time.Now(), need.keys, need.reason, proven) })
}

// keysDigest sums up the account at the end of the path, and all that it can log in with.
func keysDigest(ctx context.Context, path path) string {
	host := path.last()
	auth := host.Auth
	parts := fileVersions(slices.Concat(auth.IdentityFiles, auth.CertificateFiles))
	// A failure is recorded even if its caller has gone.
	for _, key := range agentIdentities(context.WithoutCancel(ctx), auth) {
		parts = append(parts, ssh.FingerprintSHA256(key.public))
	}
	slices.Sort(parts)
	auth.AgentSocket = "" // it differs from one terminal to the next
	return digest(path.users(), auth, host.Ciphers, host.KeyExchanges, host.MACs, host.HostKeys.Algorithms, parts)
}

// credentialsDigest changes with whatever on this computer could make a refused login succeed.
func (d *Dialer) credentialsDigest(ctx context.Context, path path) string {
	hostKeys := path.last().HostKeys
	known := fileVersions(slices.Concat(hostKeys.UserFiles, hostKeys.GlobalFiles))
	secrets := d.prompts.remembered(path.account())
	return digest(keysDigest(ctx, path), hostKeys, known, secrets, d.resolver.Environ.Get("ALICECTL_SSH"))
}

func fileVersions(files []string) (versions []string) {
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			versions = append(versions, fmt.Sprint(file, info.Size(), info.Mode(), info.ModTime().UnixNano()))
		}
	}
	return versions
}

func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return hex.EncodeToString(sum[:12])
}
