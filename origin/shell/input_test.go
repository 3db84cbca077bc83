package shell

import "testing"

func TestOnlyTildeAndPeriodAtTheStartOfALineHangUp(t *testing.T) {
	for _, c := range []struct {
		typed, passed string
		hangUp        bool
	}{
		{"~.", "", true},
		{"ls\r~.more", "ls\r", true},
		{"cd ~.\r", "cd ~.\r", false},
		{"~/bin/x\r", "~/bin/x\r", false},
		{"~~.", "~.", false},
		{"~\r~.", "~\r", true},
	} {
		var keys escapes
		passed, hangUp := "", false
		for i := 0; i < len(c.typed) && !hangUp; i++ {
			var more []byte
			more, hangUp = keys.filter([]byte{c.typed[i]})
			passed += string(more)
		}
		if passed != c.passed || hangUp != c.hangUp {
			t.Errorf("%q: passed %q, and hung up: %t", c.typed, passed, hangUp)
		}
	}
}
