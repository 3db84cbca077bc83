package logs

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"alicectl/agent/api"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// drawSecret makes a line with a secret in it. Only the secret holds the letter Q.
func drawSecret(r *rand.Rand) string {
	value := func(alphabet string) string {
		out := "Q"
		for range r.IntN(12) {
			out += string(pick(r, []rune(alphabet)...)) + "Q"
		}
		return out
	}
	name := pick(r, "token", "botToken", "API_KEY", "secretKey", "db.password", "client-secret", "private key", "BROKER_KEY")
	quoted, _ := json.Marshal(value(`ab '"\,:}{é` + "\n"))
	line := pick(r,
		name+pick(r, "=", ": ", " = ")+value("ab1/+@!,é"),
		fmt.Sprintf(`{"n":1,%q:%s,"m":2}`, name, quoted),
		fmt.Sprintf(`%s=%s`, name, quoted),
		"--password "+value("ab1-"),
		"Cookie: "+value("ab=; "),
		"https://ada:"+value("ab1:@%")+"@example.test/x",
		"Bearer QQQQQQQQ"+value("ab1._-"),
	)
	for range r.IntN(3) {
		wrapped, _ := json.Marshal(map[string]string{"msg": line})
		line = string(wrapped)
	}
	return line
}

func TestNoDrawnSecretSurvives(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		prefix := pick(r, "", "[uta] ", "it's \"odd ", "\x1b[31m", "token=a ")
		if r.IntN(20) == 0 {
			prefix = strings.Repeat(".", shownBytes-r.IntN(80))
		}
		line := prefix + drawSecret(r) + pick(r, "", " and more", "\r")
		if got := Redact(line); strings.Contains(got, "Q") {
			t.Fatalf("of  %s\ngot %s", strings.TrimLeft(line, "."), strings.TrimLeft(got, "."))
		}
	}
}

func TestLinesDoNotDependOnHowOutputIsSplit(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 30 {
		text := ""
		for range 10 {
			long := strings.Repeat("x", headBytes+tailBytes-len(keyBegin)-4+r.IntN(8)) + keyBegin
			text += pick(r, drawSecret(r), banner+adminToken, keyBegin, keyRow, keyEnd, long, "") + pick(r, "\n", "\r\n")
		}
		text += "unfinished"

		var got []string
		lines := NewLines(Secrets{}, func(line string) { got = append(got, line) })
		for rest := text; rest != ""; {
			n := min(len(rest), 1+r.IntN(pick(r, 3, 5000)))
			fmt.Fprint(lines, rest[:n])
			rest = rest[n:]
		}
		must(t, lines.Close())
		equal(t, strings.Join(got, "\n"), redactAll(text))
	}
}

func FuzzRedactor(f *testing.F) {
	for _, marked := range markedSecrets() {
		raw, _ := unmark(marked)
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var r Redactor
		var previous class
		for raw := range strings.Lines(text) {
			got := r.Line(raw)
			if got != api.Printable(got) || len(got) > 4*shownBytes+len(cutMark) {
				t.Fatalf("%q gave %q", raw, got)
			}
			previous = classify(got, previous)
		}
		// Nothing that came before can talk the redactor out of its rules.
		const secret = "Zq81Zq81"
		if strings.Contains(text, secret) {
			return
		}
		for _, line := range []string{"password=" + secret, strings.ReplaceAll(text, "\n", " ") + " password=" + secret} {
			if got := r.Line(line); strings.Contains(got, secret) {
				t.Fatalf("%q gave %q", line, got)
			}
		}
	})
}
