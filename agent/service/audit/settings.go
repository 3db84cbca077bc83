package audit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/service"
)

// effect is what a setting does to the project, the mildest first.
type effect int

const (
	harmless effect = iota
	// ignored says that the manager disregards the setting.
	ignored
	// limits says that the project trades, but something else is lost.
	limits
	unknown
	// breaks says that the service starts, but does not keep the project trading and manageable.
	breaks
	stops
)

// verdict is the judgement of one key. why follows the key's name in a sentence, and quotes no value that could be a secret.
type verdict struct {
	effect      effect
	why, remedy string
}

func (e effect) because(format string, args ...any) verdict {
	return verdict{effect: e, why: fmt.Sprintf(format, args...)}
}

func (v verdict) mendedBy(format string, args ...any) verdict {
	v.remedy = fmt.Sprintf(format, args...)
	return v
}

func worst(verdicts ...verdict) (found verdict) {
	for _, v := range verdicts {
		if v.effect > found.effect {
			found = v
		}
	}
	return found
}

// rule judges all the assignments of one key.
type rule func(u unit, key string) verdict

// rules maps keys to their rule.
type rules map[string]rule

// add gives each of the keys, which are separated by spaces, the rule.
func (r rules) add(keys string, judge rule) {
	for key := range strings.FieldsSeq(keys) {
		r[key] = judge
	}
}

func isAmong(word, words string) bool { return slices.Contains(strings.Fields(words), word) }

// judgeSettings gives every key of a definition a verdict. One without a rule is unverified.
func judgeSettings(d service.Definition, around surroundings) []finding {
	u, known := newUnit(d, around), unitRules()
	if d.Platform == api.Darwin {
		known = map[string]rules{"": plistRules()}
	}
	var findings []finding
	var fine []string
	seen := map[[2]string]bool{}
	for _, s := range slices.Backward(d.Settings) { // so that a finding names the file that has the last word
		name := [2]string{s.Section, canonicalKey(s.Key)}
		if known[s.Section][name[1]] != nil && !isMisplaced(s) {
			name[0] = "" // a few keys count in either of two sections
		}
		if seen[name] || strings.HasPrefix(s.Key, "X-") || strings.HasPrefix(s.Section, "X-") {
			continue
		}
		seen[name] = true
		switch v := u.judge(known, s); {
		case v.effect != harmless:
			findings = append(findings, v.finding(keyName(s.Key), u.fileOf(s)))
		case s.DropIn > 0 || !d.Sealed:
			fine = append(fine, keyName(s.Key))
		}
	}
	slices.Reverse(findings)
	slices.Sort(fine)
	if len(fine) > 0 {
		findings = append(findings, passed("settings_understood", "these settings are harmless, or have a finding of their own: %s",
			strings.Join(slices.Compact(fine), ", ")))
	}
	return findings
}

func (u unit) judge(known map[string]rules, s service.Setting) verdict {
	key := canonicalKey(s.Key)
	if s.Section == "Unit" && (strings.HasPrefix(key, "Condition") || strings.HasPrefix(key, "Assert")) {
		return verdict{} // start_conditional reports these
	}
	judge := known[s.Section][key]
	if judge == nil || isMisplaced(s) {
		for _, section := range []string{"Unit", "Service", "Install"} {
			if known[section][key] != nil {
				return ignored.because("is in the wrong section, so systemd ignores it").mendedBy("move it under [%s]", section)
			}
		}
		return unknown.because("is not a setting that this audit knows").mendedBy("check its spelling, and restart the project to try it")
	}
	if slices.ContainsFunc(u.values(key), func(value string) bool { return !service.Resolved(value) }) && !isAmong(key, inertKeys) {
		return unknown.because("has a specifier whose value only systemd knows")
	}
	v := judge(u, key)
	if v.effect == harmless || u.Platform == api.Darwin {
		return v
	}
	if first := firstVersion(key); u.version != 0 && u.version < first {
		return ignored.because("is ignored by systemd %d, since it came with version %d", u.version, first)
	}
	if u.failsToReset(key) {
		v.why += "; an empty value does not undo an earlier one"
		v.remedy = "give it a value that turns it off, or remove the earlier line"
	}
	return v
}

func (v verdict) finding(key, file string) finding {
	remedy := cmp.Or(v.remedy, "remove it")
	if v.effect == unknown {
		remedy = cmp.Or(v.remedy, "restart the project at a quiet time to try it, or remove it")
	}
	const format = "%s, in %s, %s"
	var f finding
	switch why := api.Printable(v.why); v.effect {
	case stops:
		f = critical("setting_stops_start", format, key, file, why).denying(crash | reboot)
	case breaks:
		f = critical("setting_breaks_runtime", format, key, file, why).denying(crash | reboot)
	case unknown:
		f = unverified("setting_unverified", format, key, file, why).doubting(crash | reboot)
	case limits:
		f = warning("setting_limits_runtime", format, key, file, why)
	default:
		f = warning("setting_ignored", format, key, file, why)
	}
	return f.advise(api.Printable(remedy))
}

// keyName withholds what cannot be a key, since that may be the stray line of a secret.
func keyName(key string) string {
	if regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,39}$`).MatchString(key) {
		return key
	}
	return "a line"
}
