package audit

import (
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/service"
)

// unit is a definition whose settings can be looked up as its manager reads them.
type unit struct {
	service.Definition
	surroundings
	// byKey has the assignments that are in a section where they count.
	byKey map[string][]service.Setting
}

func newUnit(d service.Definition, around surroundings) unit {
	u, known := unit{Definition: d, surroundings: around, byKey: map[string][]service.Setting{}}, unitRules()
	for _, s := range d.Settings {
		key := canonicalKey(s.Key)
		if d.Platform == api.Darwin || (known[s.Section][key] != nil && !isMisplaced(s)) {
			u.byKey[key] = append(u.byKey[key], s)
		}
	}
	return u
}

// canonicalKey is the present name of a key that systemd has renamed.
func canonicalKey(key string) string {
	switch key {
	case "ReadWriteDirectories", "ReadOnlyDirectories", "InaccessibleDirectories":
		return strings.TrimSuffix(key, "Directories") + "Paths"
	case "StartLimitInterval":
		return "StartLimitIntervalSec"
	default:
		return key
	}
}

// isMisplaced is true of the one key whose new name is not read everywhere that its old one is.
func isMisplaced(s service.Setting) bool {
	return s.Key == "StartLimitIntervalSec" && s.Section == "Service"
}

func (u unit) isUsers() bool { return u.Scope == api.UserService }

func (u unit) fileOf(s service.Setting) string {
	if s.DropIn == 0 || s.DropIn > len(u.DropIns) {
		return filepath.Base(u.Path)
	}
	return u.DropIns[s.DropIn-1]
}

// neverReset are the keys whose empty assignment systemd ignores, so that an earlier value stands.
const neverReset = `DefaultDependencies DevicePolicy DynamicUser ExitType FailureAction KillSignal LimitAS LimitCPU LimitDATA LimitFSIZE
	LimitNOFILE LimitNPROC LimitSIGPENDING LimitSTACK MemoryDenyWriteExecute OOMPolicy PrivateDevices PrivateIPC PrivateMounts
	PrivateNetwork PrivateTmp PrivateUsers ProcSubset ProtectClock ProtectControlGroups ProtectHome ProtectHostname ProtectKernelLogs
	ProtectKernelModules ProtectKernelTunables ProtectSystem RefuseManualStart RefuseManualStop RemainAfterExit RestartKillSignal
	RestartSec RuntimeMaxSec SendSIGKILL Slice StandardError StandardInput StandardOutput StartLimitAction StartLimitBurst
	StartLimitIntervalSec StopWhenUnneeded SuccessAction TimeoutSec TimeoutStartSec TimeoutStopSec Type UMask WatchdogSec`

// failsToReset reports whether the key's last assignment is an empty one that systemd ignores.
func (u unit) failsToReset(key string) bool {
	all := u.byKey[key]
	return len(all) > 0 && all[len(all)-1].Value == "" && isAmong(key, neverReset)
}

// current is the assignments that count. For most keys, an empty one resets those before it.
func (u unit) current(key string) []service.Setting {
	all := u.byKey[key]
	if isAmong(key, neverReset) {
		return slices.DeleteFunc(slices.Clone(all), func(s service.Setting) bool { return s.Value == "" })
	}
	for i, s := range slices.Backward(all) {
		if s.Value == "" {
			return all[i+1:]
		}
	}
	return all
}

func (u unit) values(key string) (values []string) {
	for _, s := range u.current(key) {
		values = append(values, s.Value)
	}
	return values
}

// last is the value of a key that takes one, or "".
func (u unit) last(key string) string {
	values := append([]string{""}, u.values(key)...)
	return values[len(values)-1]
}

// list is the words of a key whose assignments add up.
func (u unit) list(key string) (words []string) {
	for _, s := range u.current(key) {
		words = append(words, s.Words...)
	}
	return words
}

// choice is the last value that is one of the choices, with a boolean as yes or no. valid is false if systemd has ignored a later one.
func (u unit) choice(key, choices string) (value string, valid bool) {
	valid = true
	for _, value := range slices.Backward(u.values(key)) {
		switch lower := strings.ToLower(value); {
		case isAmong(value, choices):
			return value, valid
		case isAmong(lower, "1 yes y true t on") && isAmong("yes", choices):
			return "yes", valid
		case isAmong(lower, "0 no n false f off") && isAmong("no", choices):
			return "no", valid
		}
		valid = false
	}
	return "", valid
}

func (u unit) isOn(key string) bool {
	value, _ := u.choice(key, "yes no")
	return value == "yes"
}

// forever is the span "infinity".
const forever = time.Duration(math.MaxInt64)

// parseSpan reads a time span such as "90", "1min 30s" or "infinity".
func parseSpan(text string) (span time.Duration, valid bool) {
	if text == "infinity" {
		return forever, true
	}
	const day = 24 * time.Hour
	units := map[string]time.Duration{
		"us usec": time.Microsecond, "ms msec": time.Millisecond, "s sec second seconds": time.Second, "m min minute minutes": time.Minute,
		"h hr hour hours": time.Hour, "d day days": day, "w week weeks": 7 * day, "M month months": 30 * day, "y year years": 365 * day,
	}
	part := regexp.MustCompile(`([0-9]+(?:\.[0-9]+)?)\s*([a-zA-Z]*)\s*`)
	var total float64
	for _, match := range part.FindAllStringSubmatch(text, -1) {
		number, _ := strconv.ParseFloat(match[1], 64) // the pattern allows only numbers
		size := time.Duration(0)
		for names, candidate := range units {
			if isAmong(match[2], names) || (match[2] == "" && candidate == time.Second) {
				size = candidate
			}
		}
		if size == 0 {
			return 0, false
		}
		total += number * float64(size)
	}
	return time.Duration(min(total, float64(forever/2))), text != "" && part.ReplaceAllString(text, "") == ""
}

// parseAmount reads a count or a size such as "512M". Of "soft:hard" it takes the first.
func parseAmount(text string) (amount float64, valid bool) {
	text, _, _ = strings.Cut(text, ":")
	if text == "infinity" {
		return math.Inf(1), true
	}
	match := regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) ?([KMGTPE]?)$`).FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	amount, _ = strconv.ParseFloat(match[1], 64) // the pattern allows only numbers
	if match[2] != "" {
		amount *= math.Pow(1024, float64(strings.Index("KMGTPE", match[2])+1))
	}
	return amount, true
}

// isWithin reports whether path is dir or lies below it.
func isWithin(path, dir string) bool {
	below, err := filepath.Rel(dir, path)
	return filepath.IsAbs(dir) && err == nil && filepath.IsLocal(below)
}
