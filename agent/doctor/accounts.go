package doctor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"alicectl/agent/api"
)

const (
	// The accounts below these are the system's own.
	firstLinuxUID = 1000
	firstMacUID   = 500
	nobodyUID     = 65534

	directoryLimit = 5 * time.Second
	namedAccounts  = 5
)

// account is one user of the machine. Its shell is "" if that is not known.
type account struct {
	name  string
	uid   int
	shell string
}

// accounts says who else can reach the project's loopback ports, which are OpenAlice's and ask for no login.
func (p Project) accounts(ctx context.Context) api.Check {
	all, firstUID, err := listAccounts(ctx)
	if err != nil {
		return api.Unverified.Check("machine.accounts", "the machine's accounts cannot be listed: %v", err)
	}
	return judgeAccounts(otherPeople(all, firstUID, os.Geteuid()), p.kind())
}

func judgeAccounts(others []string, provider api.ProviderKind) api.Check {
	const id = "machine.accounts"
	if len(others) == 0 {
		return api.Pass.Check(id, "no other person's account was found on this machine")
	}
	names := strings.Join(others[:min(len(others), namedAccounts)], ", ")
	if len(others) > namedAccounts {
		names += fmt.Sprintf(" and %d more", len(others)-namedAccounts)
	}
	finding := "other people can log in to this machine (" + names + ")"
	switch provider {
	case api.ProviderBuiltin:
		return api.Pass.Check(id, "%s; the built-in Runtime refuses them, but OpenAlice would not", finding)
	case api.ProviderCommand:
		return api.Warn.Check(id, "%s, and can connect to the project's loopback port", finding).
			WithAdvice("make the program ask for a login, or run it on a machine of your own")
	default:
		return api.Warn.Check(id, "%s, and OpenAlice's loopback ports are open to them", finding).
			WithAdvice("they can read the project and place orders; trade only on a machine whose users you all trust")
	}
}

// otherPeople names the accounts that are neither ours nor the system's, and have a shell.
func otherPeople(all []account, firstUID, ownUID int) []string {
	var names []string
	for _, one := range all {
		noShell := slices.Contains([]string{"nologin", "false", "true"}, filepath.Base(one.shell))
		if one.uid >= firstUID && one.uid != ownUID && one.uid != nobodyUID && !noShell {
			names = append(names, one.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func listAccounts(ctx context.Context) (all []account, firstUID int, err error) {
	if runtime.GOOS == "darwin" {
		ctx, cancel := context.WithTimeout(ctx, directoryLimit)
		defer cancel()
		listing, err := exec.CommandContext(ctx, "/usr/bin/dscacheutil", "-q", "user").Output()
		return parseDirectory(string(listing)), firstMacUID, err
	}
	passwd, err := os.ReadFile("/etc/passwd")
	return withHomeOwners(parsePasswd(string(passwd)), "/home"), firstLinuxUID, err
}

func parsePasswd(text string) []account {
	var all []account
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) != 7 || strings.HasPrefix(line, "#") {
			continue
		}
		if uid, err := strconv.Atoi(fields[2]); err == nil {
			all = append(all, account{name: fields[0], uid: uid, shell: fields[6]})
		}
	}
	return all
}

// parseDirectory reads dscacheutil's lines, in which each account begins with its name.
func parseDirectory(text string) []account {
	var all []account
	for line := range strings.Lines(text) {
		field, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		switch {
		case field == "name":
			all = append(all, account{name: value})
		case len(all) == 0:
		case field == "uid":
			all[len(all)-1].uid, _ = strconv.Atoi(value) // 0 passes it over
		case field == "shell":
			all[len(all)-1].shell = value
		}
	}
	return all
}

// withHomeOwners adds the users of a directory service, such as LDAP, who are in no password file but have a home.
func withHomeOwners(all []account, homes string) []account {
	entries, _ := os.ReadDir(homes) // a machine need not have it
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !info.IsDir() {
			continue
		}
		uid := int(info.Sys().(*syscall.Stat_t).Uid)
		if !slices.ContainsFunc(all, func(known account) bool { return known.uid == uid }) {
			all = append(all, account{name: entry.Name(), uid: uid})
		}
	}
	return all
}
