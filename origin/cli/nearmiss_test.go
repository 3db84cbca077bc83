package cli

import (
	"strings"
	"testing"

	"alicectl/agent/api/fault"
)

func TestANearMissSuggestsTheRightCommand(t *testing.T) {
	for line, want := range map[string]string{
		"ssh box":             "mean shell?",
		"machine ssh box":     "mean shell?",
		"transfer --from lab": "mean project transfer?",
		"tranfser":            "mean project transfer?",
		"backup --output x":   "mean project backup?",
		"use box/lab":         "mean project use?",
		"set port 1":          "config set",
		"add ada@box":         "machine add",
		"rm lab":              "project remove, or machine remove",
		"machine rm box":      "mean remove?",
		"project add lab":     "mean create?",
		"project start lab":   "mean up?",
		"project status":      "mean status?",
		"Status":              "mean status?",
		"stauts":              "mean status?",
		"box/lab":             "alicectl status box/lab",
		"xyzzy":               "",
	} {
		_, err := newTree("alicectl").parse(strings.Fields(line))
		if fault.CodeOf(err) != fault.CodeUsage {
			t.Fatalf("%s: %v", line, err)
		}
		if hint := fault.AsError(err).Hint; !strings.Contains(hint, want) || (want == "" && hint != "") {
			t.Errorf("%s: the hint is %q, want %q", line, hint, want)
		}
	}
}
