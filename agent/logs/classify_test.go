package logs

import "testing"

func TestClassify(t *testing.T) {
	var previous class
	for _, c := range []struct{ text, level, component string }{
		{`{"ts":"2026-12-25T08:54:08Z","level":"error","msg":"x","scope":"headless"}`, "error", "headless"},
		{`{"level":"warn","msg":"never clos` + cutMark, "warn", ""},
		{`{"level":20,"msg":"Error: no"}`, "debug", ""},
		{"[guardian/prod] mode  → lite (auto)", "", "guardian"},
		{"[guardian/prod] Alice exited unexpectedly (code=null, signal=SIGKILL)", "error", "guardian"},
		{"[guardian/prod] UTA did not come back up after restart", "error", "guardian"},
		{"[guardian/prod] runtime ownership lost: gone", "error", "guardian"},
		{"[guardian/prod] fatal: no", "error", "guardian"},
		{"[guardian/prod] restart-uta.flag ignored", "warn", "guardian"},
		{"[uta] listening", "", "uta"},
		{"uta: ready (1 accounts)", "", "uta"},
		{"UTA[mock-1]: connecting", "", "uta"},
		{"tool-center: 68 tools registered", "", "tool-center"},
		{"plugin started: webui", "", ""},
		{"2026-12-25T08:54:08Z [guardian] alice: started", "", "guardian"},
		{"2026-12-25T08:54:08+01:00 [guardian] warning: slow", "warn", "guardian"},
		{"2026-12-25T08:54:08.123Z [guardian] error: alice exited", "error", "guardian"},
		{"Error: [guardian/prod] port is busy", "error", "guardian"},
		{"    at claim (file:///srv/ports.mjs:98:13) {", "error", "guardian"},
		{"  code: 'EADDRINUSE'", "error", "guardian"},
		{"}", "error", "guardian"},
		{"", "", ""},
		{"  an indented banner", "", ""},
		{"    at lonely (x.js:1:1)", "error", ""},
		{"[uta] sync failed: TypeError: x is undefined", "error", "uta"},
		{"Error [ERR_MODULE_NOT_FOUND]: no such module", "error", ""},
		{"(node:12) [DEP0040] DeprecationWarning: old", "warn", "dep0040"},
		{`\x1b[33mWARN\x1b[0m disk is nearly full`, "warn", ""},
		{"[ERROR] [db] gone", "error", "db"},
		{"error rate is 0", "", ""},
		{redacted + " x", "", ""},
		{headlessLine, "", ""},
		{"file:///srv/ports.mjs:98", "", ""},
	} {
		previous = classify(c.text, previous)
		if string(previous.level) != c.level || previous.component != c.component {
			t.Errorf("%s: got %+v, want %q and %q", c.text, previous, c.level, c.component)
		}
	}
}
