package logs

import (
	"strings"
	"testing"
)

// unmark turns «secret» into the secret itself, and into its mask.
func unmark(marked string) (raw, want string) {
	raw = strings.NewReplacer("«", "", "»", "").Replace(marked)
	for {
		before, rest, found := strings.Cut(marked, "«")
		want += before
		if !found {
			return raw, strings.ReplaceAll(want, "\x1b", `\x1b`)
		}
		want += redacted
		_, marked, _ = strings.Cut(rest, "»")
	}
}

func redactAll(text string) string {
	var r Redactor
	var lines []string
	for raw := range strings.SplitSeq(text, "\n") {
		lines = append(lines, r.Line(raw))
	}
	return strings.Join(lines, "\n")
}

func markedSecrets() []string {
	body := strings.Repeat("aB3d", 9) // assembled, so that secret scanners do not take it for real
	return []string{
		`token=«abc» next`,
		`API key: «abc», retrying`,
		`sealing_key = «abc»`,
		`{"secretKey":"«two words»","ok":true}`,
		`{"botToken": "«a\"b\\»", "n": 1}`,
		`{"password":«1234»,"user":"ada"}`,
		`{"credentials":«{"id":"a}","n":[1]}»,"ok":true}`,
		`{ apiKey: '«abc»', refreshToken: '«def»' }`,
		`Map(1) { 'token' => '«abc»' }`,
		`password="«two words»" user=ada`,
		`password="«never closed»`,
		`password=«p&ss,w'o;rd}x» user=ada`,
		`password=«[a]b» user=ada`,
		`token: «Bearer» «abcdefgh»`,
		`{"body":"{\"apiKey\":\"«a \\\" b»\",\"n\":1}"}`,
		`{"a":"{\"b\":\"{\\\"secret\\\":\\\"«x y»\\\"}\"}"}`,
		"password: \x1b[32m'«abc def»'\x1b[39m",
		`ALPACA_KEY=«abc» DB_PASS=«def» AWS_SECRET_ACCESS_KEY=«g/h+i» TOKEN_2=«j» HOME=/home/ada`,
		`run --password «abc» --api-key=«def» --token '«g h»' --port 80`,
		`"args":["--token","«abc»","--verbose"]`,
		`curl -u «ada:abc» https://example.test`,
		`sent Bearer «abc.def-123» upstream`,
		`sent Basic «YWRhOnNlY3JldA==» upstream`,
		`Authorization: «Digest username="ada", response="abc"»`,
		`Set-Cookie: «sid=abc; theme=dark»`,
		`{"headers":{"cookie":"«a=b; c=d»","host":"x"}}`,
		`{"msg":"got Cookie: «a=b; c=d»","scope":"web"}`,
		`X-MBX-APIKEY: «abc»`,
		`APCA-API-KEY-ID: «abc»`,
		`APCA_API_KEY_ID=«abc» APCA_API_SECRET_KEY=«def» APCA_API_BASE_URL=https://example.test`,
		`{"apca-api-key-id":"«abc»","ok-access-sign":"«def»","API-Sign":"«ghi»","accept":"*/*"}`,
		`curl -H 'Ocp-Apim-Subscription-Key: «abc»' --key-id «def» --silent`,
		`[["APCA-API-KEY-ID", "«abc»"], ["content-type", "text/plain"]]`,
		`{ accessKeyId: '«abc»', appKey: '«def»', alpaca_key: '«` + body + `»', sort_key: 'date' }`,
		`rejected «PK` + strings.Repeat("A1", 9) + `» twice`,
		`postgres://ada:«p@ss»@db:5432/x`,
		`redis://:«abc»@db`,
		`https://ada:«a/b»@example.test/x`,
		`https://«` + body + `»@example.test/repo.git`,
		`GET /x?symbol=A&access_token=«abc»&key=«def»&signature=«012»&n=1`,
		`{"url":"http://x/?token=«abc»","n":1}`,
		`next=%2Fx%3Ftoken%3D«abc»`,
		`POST https://api.telegram.org/bot«123456789:` + body + `»/sendMessage`,
		`https://discord.com/api/webhooks/«1/` + body + `» failed`,
		`got «eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2ln» back`,
		`keys «sk-ant-` + body + `», «ghp_` + body + `», «xoxb-` + body + `», «AIza` + body + `», «AKIA` + strings.Repeat("A1", 8) + `»`,
		`"first\n«sk-` + body + `»"`,

		banner + "      «short»\n\n  To rotate, restart.",
		banner + "«[uta]» another process came between\n   «" + adminToken + "»\n0008_a_long_and_ordinary_name_of_a_step",
		`{"msg":"First-run admin token:\n\n «` + adminToken + `»"}`,
		"      «" + body + "_aB-3d0»",
		keyBegin + "\n«" + keyRow + "»\n«ab»\n" + keyEnd + "\nready",
		"[uta] " + keyBegin + "\n[uta] «" + keyRow + "»\n[uta] «abcd»\n[uta] " + keyEnd,
		keyBegin + "\n«" + keyRow + "»\n«" + keyRow + "»\n«ab==»" + keyEnd,
		`  pem: '` + keyBegin + `\n' +` + "\n    '«" + keyRow + `»\n' +` + "\n    '«abcd»" + `\n' +` + "\n    '" + keyEnd + "'",
		`{"pem":"` + keyBegin + `«\n` + keyRow + `\n»` + keyEnd + `","n":1}` + "\nready",
		"bad key " + keyBegin + "\nError: it does not parse\n    at load (key.js:1:2)",
		"«" + body + body[:28] + "»",
	}
}

func TestSecretsAreMasked(t *testing.T) {
	for _, marked := range markedSecrets() {
		raw, want := unmark(marked)
		if got := redactAll(raw); got != want {
			t.Errorf("of   %s\ngot  %s\nwant %s", raw, got, want)
		}
		// A program's redacted output may be logged, and read again.
		if again := redactAll(want); again != want {
			t.Errorf("of   %s\ngot  %s", want, again)
		}
	}
}

func TestOrdinaryLinesAreLeftAlone(t *testing.T) {
	for _, line := range []string{
		"tokens: 1200",
		`{"tokenConfigured":true,"hasToken":false,"apiKey":null,"maxTokens":4096,"key":"AAPL"}`,
		"[guardian/prod] Alice → http://127.0.0.1:47331",
		"[migration] applied 0009_seal_broker_credentials (snapshot: /home/ada/data/_backup/2026-12-25T08-53-18-475Z/config)",
		`{"command":["/bin/bash","--login"],"taskId":"run-QQj_kAfL"}`,
		"    at load (file:///srv/node_modules/@scope/pkg/index.js:98:13)",
		"GET http://localhost:3000/@vite/client and http://[::1]:80/a@b",
		"cloning ssh://git@example.test/repo.git",
		"Basic configuration loaded; the bearer of news; risk-assessment-completed",
		"the password was refused; use --token-file /run/token or --password --stdin",
		"PWD=/home/ada npm_config_user_agent=pnpm",
		"credentials: {",
		`missing ["password", "user"]; cacheKey: quotes, primary_key=id, tokenId: 12`,
		"SyntaxError: Unexpected token '}' at 12:30:45",
		strings.Repeat("0123abcd", 8),
	} {
		equal(t, Redact(line), line)
	}
}

func TestUnfinishedKeyIsForgotten(t *testing.T) {
	got := redactAll(keyBegin + strings.Repeat("\nan ordinary line", maxLinesToWait) + "\nready")
	equal(t, strings.HasSuffix(got, "line\nready"), true)
}

func TestControlCharactersAreEscaped(t *testing.T) {
	var r Redactor
	equal(t, r.Line("a\rb\x1b[2J\x00\u009b\xff\tc\r\n"), `a\x0db\x1b[2J\x00\x9b`+"\ufffd\tc")
}

func TestLongLineIsCut(t *testing.T) {
	pad := strings.Repeat("x", shownBytes-20)
	more := strings.Repeat(" y", 1<<20)
	var r Redactor
	equal(t, r.Line(pad+" https://ada:abcdefghijk@host"+more), pad+" https://ada:"+redacted+cutMark)
	equal(t, r.Line("x"+strings.Repeat("é", shownBytes)), "x"+strings.Repeat("é", shownBytes/2-1)+cutMark)

	r.Line(more + keyBegin)
	equal(t, r.Line(keyRow), redacted)
}

func TestRedactMakesOneLine(t *testing.T) {
	equal(t, Redact(keyBegin+"\n"+keyRow+"\n"+keyEnd+"\n"), keyBegin+`\x0a`+redacted+`\x0a`+keyEnd)
	if got := Redact(strings.Repeat("line\n", 1<<16)); len(got) > 2*shownBytes || !strings.HasSuffix(got, cutMark) {
		t.Errorf("got %d bytes ending in %q", len(got), got[len(got)-20:])
	}
}

func BenchmarkRedact(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		Redact("Alice is ready at http://127.0.0.1:47331 (trading mode: lite)")
	}
}
