package transport

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"slices"
	"strings"
)

// Fingerprint sums up the settings that a login to target would be made with
// now, on every hop. It leaves out what differs from one terminal to the next.
func (d *Dialer) Fingerprint(ctx context.Context, target Target) (string, error) {
	hosts, err := d.resolvePath(ctx, target)
	if err != nil {
		return "", err
	}
	for _, host := range hosts {
		host.Auth.AgentSocket, host.Auth.PassphraseStore = "", ""
		host.ProxyCommand += " " + os.Expand(host.ProxyCommand, d.resolver.Environ.Get) // as its shell will
		host.Env = slices.DeleteFunc(host.Env, isLocale)
		slices.Sort(host.Env)
	}
	sum := sha256.New()
	err = json.NewEncoder(sum).Encode(struct {
		Transport string
		Hosts     path
	}{d.resolver.Environ.Get("ALICECTL_SSH"), hosts})
	return hex.EncodeToString(sum.Sum(nil)), err
}

// Inputs is most of what Fingerprint depends on, and is much quicker to get. It lacks the system's configuration, variables,
// and the results of Match. It may hold secrets.
func (d *Dialer) Inputs() string {
	return d.resolver.Environ.Get("ALICECTL_SSH") + "\n" + d.resolver.Text()
}

// isLocale is true of the variables that most systems' ssh_config sends.
func isLocale(entry string) bool {
	return strings.HasPrefix(entry, "LANG=") || strings.HasPrefix(entry, "LC_") ||
		strings.HasPrefix(entry, "COLORTERM=") || strings.HasPrefix(entry, "NO_COLOR=")
}
