package tunnel

import "testing"

func TestAHostIsAlwaysOneNameUnderLocalhost(t *testing.T) {
	for key, want := range map[string]string{
		"my_lab_":           "my-lab-1f.localhost",
		"":                  "project-1f.localhost",
		"127.0.0.1:47331/#": "project-1f.localhost",
	} {
		if got := hostOf(key, "1f"); got != want {
			t.Errorf("the host of %q is %q, want %q", key, got, want)
		}
	}
}
