package logs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func noSecrets() Secrets { return Secrets{} }

func settingOf(name, value string) Secrets {
	return SecretsOf([]string{name + "=" + value}, []string{name})
}

func TestValuesOfSettingsAreMasked(t *testing.T) {
	for _, c := range []struct{ name, value, marked string }{
		{"LOGIN", "swordfish", `«swordfish» was refused, as was x«swordfish»y`},
		{"LOGIN", "hunter2", `«hunter2», not hunter22 or ahunter2`},
		{"LOGIN", "hunter2", "got \x1b[32m«hunter2»\x1b[39m and \"a\\n«hunter2»\""},
		{"GATEWAY_PIN", "4821", `tried «4821» on port 48210`},
		{"LOGIN", `a "b" & c/d`, `«a "b" & c/d» «a \"b\" & c/d» «a+%22b%22+%26+c%2Fd» «a%20%22b%22%20%26%20c%2Fd»`},
		{"LOGIN", "swordfish", `sent «c3dvcmRmaXNo»`},
		{"DATABASE", "postgres://ada:swordfish@db/x", `«postgres://ada:swordfish@db/x» refuses «swordfish»`},
		{"NOTE", "first line\nsecond line\n", `«second line» after «first line\nsecond line»`},
		{"TOKEN_MODE", "swordfish", `«swordfish»`},
	} {
		raw, want := unmark(c.marked)
		equal(t, settingOf(c.name, c.value).Redact(raw), want)
	}
}

func TestHarmlessValuesStayReadable(t *testing.T) {
	for name, value := range map[string]string{
		"TZ": "America/New_York", "ZONE": "UTC", "FLAG": "1", "API_KEY": "", "USE_TOKEN": "true", "LIMIT": "readonly",
		"OPENALICE_UTA_PORT": "47333", "LANG": "en_US.UTF-8", "DATA": t.TempDir(), "STAGE": "production",
	} {
		line := "running with " + value + " now"
		equal(t, settingOf(name, value).Redact(line), line)
	}
}

func TestInheritedVariablesAreMaskedByName(t *testing.T) {
	secrets := SecretsOf([]string{"BROKER_TOKEN=swordfish", "HOSTNAME=trading-box"}, nil)
	equal(t, secrets.Redact("swordfish on trading-box"), redacted+" on trading-box")
}

func TestLongValueIsMaskedInALineThatIsCut(t *testing.T) {
	var value strings.Builder
	for value.Len() < 2*headBytes {
		value.WriteString(digestOf(value.String()))
	}
	equal(t, settingOf("BLOB", value.String()).Redact("got "+value.String()), "got "+redacted+cutMark)
}

func TestEarlierValuesAreRememberedButNotStored(t *testing.T) {
	file := filepath.Join(t.TempDir(), "masks", "a.json")
	equal(t, settingOf("LOGIN", "swordfish").Remember(file), nil)
	equal(t, settingOf("LOGIN", "barracuda").Remember(file), nil)
	equal(t, Secrets{}.WithRemembered(file).Redact("swordfish, barracuda, cod"), redacted+", "+redacted+", cod")
	stored, err := os.ReadFile(file)
	equal(t, err, nil)
	equal(t, strings.Contains(string(stored), "swordfish"), false)
}
