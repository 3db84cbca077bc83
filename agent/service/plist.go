package service

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"howett.net/plist"

	"alicectl/agent/api"
)

// job is the part of a launchd plist that decides whether a Runtime keeps running.
type job struct {
	Label                string
	Program              string
	ProgramArguments     []string
	EnvironmentVariables map[string]string
	UserName             string
	StandardErrorPath    string
	RunAtLoad            bool
	AbandonProcessGroup  bool
	KeepAlive            keepAlive
}

// keepAlive is launchd's KeepAlive, a boolean or a dictionary of conditions, translated to the nearest value of systemd's
// Restart=.
type keepAlive struct{ restart string }

// UnmarshalPlist implements plist.Unmarshaler.
func (k *keepAlive) UnmarshalPlist(unmarshal func(any) error) error {
	var always bool
	if unmarshal(&always) == nil {
		if always {
			k.restart = "always"
		}
		return nil
	}
	var conditions struct{ SuccessfulExit *bool }
	if err := unmarshal(&conditions); err != nil || conditions.SuccessfulExit == nil {
		return err
	}
	k.restart = "on-failure"
	if *conditions.SuccessfulExit {
		k.restart = "on-success"
	}
	return nil
}

// scalar is a plist's value if that is a string, a boolean or a count, and otherwise "".
type scalar struct{ text string }

// UnmarshalPlist implements plist.Unmarshaler.
func (s *scalar) UnmarshalPlist(unmarshal func(any) error) error {
	var on bool
	var count uint64
	switch {
	case unmarshal(&s.text) == nil:
	case unmarshal(&on) == nil:
		s.text = strconv.FormatBool(on)
	case unmarshal(&count) == nil:
		s.text = strconv.FormatUint(count, 10)
	}
	return nil
}

func plistSettings(content string) (settings []Setting) {
	var values map[string]scalar
	_, _ = plist.Unmarshal([]byte(content), &values) // it has been decoded once already
	for _, key := range slices.Sorted(maps.Keys(values)) {
		settings = append(settings, Setting{Key: key, Value: values[key].text})
	}
	return settings
}

// parsePlist reads an XML or binary plist.
func parsePlist(service api.Service, content string) Definition {
	var j job
	decoder := plist.NewDecoder(strings.NewReader(content))
	err := decoder.Decode(&j)
	if err == nil && decoder.Format != plist.XMLFormat && decoder.Format != plist.BinaryFormat {
		err = errors.ErrUnsupported
	}
	switch {
	case err == nil:
	case !utf8.ValidString(content) && !strings.HasPrefix(content, "bplist"):
		return Definition{Service: service, Unreadable: errors.New("it is not UTF-8 text")}
	default:
		// The parser's own words may quote the file, and so a secret.
		return Definition{Service: service, Unreadable: errors.New("it is not a property list that can be parsed")}
	}
	service.Name = cmp.Or(j.Label, service.Name)
	d := Definition{
		Service: service, Program: j.Program, Args: j.ProgramArguments, User: j.UserName, Log: j.StandardErrorPath,
		Restart: cmp.Or(j.KeepAlive.restart, "no"), AtStartup: j.RunAtLoad || j.KeepAlive.restart != "", Settings: plistSettings(content),
	}
	if len(d.Args) == 0 {
		d.Args = []string{d.Program}
	}
	if d.Program = cmp.Or(d.Program, d.Args[0]); d.Program == "" || j.Label == "" {
		d.Invalid = "it lacks a Label or a program"
	}
	if j.AbandonProcessGroup {
		d.KillMode = "process"
	}
	for _, name := range slices.Sorted(maps.Keys(j.EnvironmentVariables)) {
		d.Environ = append(d.Environ, name+"="+j.EnvironmentVariables[name])
	}
	return d
}
