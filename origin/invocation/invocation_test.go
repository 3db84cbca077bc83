package invocation_test

import (
	"encoding/json"
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"alicectl/origin/invocation"
)

const schema = `{"properties":{
	"symbol":{"type":"string"}, "limitPrice":{"type":"number"}, "dryRun":{"anyOf":[{"type":"boolean"},{"type":"null"}]},
	"tags":{"type":"array"}, "when":{}, "body":{"type":"string"}, "note":{"type":["string","null"]},
	"key":{"type":"string"}, "key-file":{"type":"string"}, "metadataFilter":{"type":"object"}}}`

func arguments(line string) (string, error) {
	args, err := invocation.Arguments(json.RawMessage(schema), strings.Fields(line), func(path string) ([]byte, error) {
		content, found := map[string]string{"-": "typed\n\n", "windows": "\uFEFF{\"a\":1}\r\n", "binary": "\xff"}[path]
		if !found {
			return nil, fs.ErrNotExist
		}
		return []byte(content), nil
	})
	return string(args), err
}

func TestFlagsBecomeArguments(t *testing.T) {
	for line, want := range map[string]string{
		"":                                          `{}`,
		"--symbol A --symbol=B=C":                   `{"symbol":"B=C"}`,
		"--limit-price -0.10":                       `{"limitPrice":"-0.10"}`,
		"--dryRun --symbol true":                    `{"dryRun":true,"symbol":"true"}`,
		"--dry-run false --symbol=":                 `{"dryRun":false,"symbol":""}`,
		`--tags a --tags ["b",1] --tags {"c":2}`:    `{"tags":["a","b",1,{"c":2}]}`,
		"--tags []":                                 `{"tags":[]}`,
		`--when {"n":12345678901234567890}`:         `{"when":{"n":12345678901234567890}}`,
		"--when {oops --symbol [2026]":              `{"symbol":"[2026]","when":"{oops"}`,
		"--note-file - --key-file k":                `{"key-file":"k","note":"typed\n"}`,
		"--body-file - --note-file windows":         `{"body":"typed\n\n","note":"{\"a\":1}"}`,
		"--meta a=b=c --meta d= --symbol=--literal": `{"metadataFilter":{"a":"b=c","d":""},"symbol":"--literal"}`,
	} {
		if got, err := arguments(line); got != want {
			t.Errorf("%s: got %s (%v), want %s", line, got, err, want)
		}
	}
}

func TestDoubtfulWordsAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		"--symbol A secret":               "a stray word follows --symbol",
		"--simbol=secret":                 "no flag --simbol",
		"--limit-price-file -":            "no flag --limit-price-file",
		"--body":                          "--body needs a value",
		"--symbol --dry-run":              "--symbol needs a value",
		"--note-file":                     "needs a file",
		"--note-file gone":                "does not exist",
		"--note-file binary":              "not UTF-8",
		"--note-file - --body-file -":     "only one flag",
		"--meta secret":                   "NAME=VALUE",
		"--meta a=b --metadata-filter {}": "cannot both",
		"--project lab --symbol secret":   "no flag --project",
	} {
		if got, err := arguments(line); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %s (%v), want an error with %q", line, got, err, want)
		}
	}
}

func TestScan(t *testing.T) {
	got, err := invocation.Scan(strings.Fields("--output f order place --qty -1 -h"))
	if diff := cmp.Diff(invocation.Line{
		Group: "order", Verb: "place", Help: true, Output: "f", Flags: []string{"--qty", "-1"},
	}, got); diff != "" || err != nil {
		t.Error(err, diff)
	}
	for _, line := range []string{
		"--project lab order place", "order place --output", "order place --output -",
		"order place --output a --output=b", "order place --output --qty 1",
	} {
		if got, err := invocation.Scan(strings.Fields(line)); err == nil {
			t.Errorf("%s: got %+v", line, got)
		}
	}
}
