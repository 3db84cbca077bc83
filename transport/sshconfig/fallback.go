package sshconfig

import (
	"cmp"
	"errors"
	"io/fs"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kevinburke/ssh_config"

	"alicectl/agent/api/fault"
)

// readFile stands in for ssh -G where there is no ssh.
func (r Resolver) readFile(query Query, local account) (settings, error) {
	reader := fileReader{alias: query.Host, home: local.home, found: settings{}}
	if query.User != "" {
		reader.add("user", query.User)
	}
	if query.Port != 0 {
		reader.add("port", strconv.Itoa(query.Port))
	}
	if query.IdentityFile != "" {
		reader.add("identityfile", query.IdentityFile)
	}
	err := reader.read(userConfigFile(r.Environ, r.ConfigFile), 0)
	if err != nil && (r.ConfigFile != "" || !errors.Is(err, fs.ErrNotExist)) {
		return nil, fault.Errorf(fault.CodeSSHConfig, "the SSH configuration cannot be read: %w", err).
			WithHint("correct it, or install OpenSSH's ssh, which reads all of it")
	}
	found := reader.found
	hostName := strings.NewReplacer("%%", "%", "%h", query.Host).Replace(cmp.Or(found.text("hostname"), "%h"))
	if hostName, err = usualForm(hostName); err != nil {
		return nil, err
	}
	found["hostname"] = []string{hostName}
	reader.add("user", local.name)
	reader.add("userknownhostsfile", "~/.ssh/known_hosts ~/.ssh/known_hosts2")
	reader.add("globalknownhostsfile", "/etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2")
	if len(found["identityfile"]) == 0 {
		found["identityfile"] = []string{"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"}
	}
	delete(found, "controlpath") // only ssh can use a master
	return found, nil
}

// usualForm spells a host as ssh would look it up, in DNS and in known_hosts.
func usualForm(host string) (string, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.String(), nil
	}
	// To ssh, 10.1 and 10.0.0.010 are addresses, and the last is 10.0.0.8.
	isName := slices.ContainsFunc(strings.Split(host, "."), func(label string) bool {
		_, err := strconv.ParseUint(label, 0, 32)
		return err != nil
	})
	if !isName {
		return "", fault.Errorf(fault.CodeSSHConfig, "only ssh can tell which machine %q is", host).
			WithHint("write an address in full and with no leading zeros, or install OpenSSH's ssh")
	}
	name := []byte(host)
	for i, c := range name {
		if 'A' <= c && c <= 'Z' && !strings.ContainsAny(host, ":%") {
			name[i] += 'a' - 'A'
		}
	}
	return string(name), nil
}

// fileReader gathers the settings that apply to one alias.
type fileReader struct {
	alias, home string
	found       settings
}

func (f fileReader) add(keyword string, values ...string) {
	for _, value := range values {
		if !slices.Contains(f.found[keyword], value) {
			f.found[keyword] = append(f.found[keyword], value)
		}
	}
}

func (f fileReader) read(path string, depth int) error {
	if depth > maxIncludeDepth {
		return errors.New(path + ": Include is nested too deeply")
	}
	directives, err := parseFile(path)
	applies := true
	for _, line := range directives {
		switch {
		case line.keyword == "host":
			applies, err = f.matches(line)
		case line.keyword == "match":
			if applies = strings.EqualFold(strings.Join(line.args, " "), "all"); !applies {
				err = errors.New(line.location + ": only ssh can evaluate this Match")
			}
		case applies:
			err = f.apply(line, depth)
		}
		if err != nil {
			break
		}
	}
	return err
}

func (f fileReader) apply(line directive, depth int) error {
	value := strings.Join(line.args, " ")
	if strings.ContainsRune(value, utf8.RuneError) { // the library has replaced a byte, so the value is not what ssh would use
		return errors.New(line.location + ": the value is not UTF-8 text")
	}
	switch line.keyword {
	case "include":
		for _, file := range includedFiles(line.args, f.home) {
			if err := f.read(file, depth+1); err != nil {
				return err
			}
		}
	case "proxycommand", "proxyjump": // whichever comes first wins
		if line.keyword == "proxycommand" {
			value = line.raw
		}
		if len(f.found["proxycommand"])+len(f.found["proxyjump"]) == 0 {
			f.add(line.keyword, value)
		}
	case "port": // an invalid port must not fall back to 22, where another server may answer
		if number, err := strconv.ParseUint(value, 10, 16); err != nil || number == 0 {
			return errors.New(line.location + ": Port must be a number from 1 to 65535")
		}
		f.add(line.keyword, value)
	case "sendenv", "setenv":
		f.add(line.keyword, line.args...)
	default:
		f.add(line.keyword, value)
	}
	return nil
}

func (f fileReader) matches(line directive) (bool, error) {
	var block ssh_config.Host
	for _, text := range line.args {
		// The library lets ? match nothing too, which could select another machine.
		if loose, err := ssh_config.NewPattern(strings.TrimPrefix(text, "!")); err == nil && strings.Contains(text, "?") &&
			(&ssh_config.Host{Patterns: []*ssh_config.Pattern{loose}}).Matches(f.alias) {
			return false, errors.New(line.location + ": only ssh can evaluate a Host pattern with ?")
		}
		pattern, err := ssh_config.NewPattern(text)
		if err != nil {
			return false, errors.New(line.location + ": " + err.Error())
		}
		block.Patterns = append(block.Patterns, pattern)
	}
	return block.Matches(f.alias), nil
}
