package trading

import "testing"

func TestAnIBKRGatewayIsLocalOnlyOnLoopback(t *testing.T) {
	for config, want := range map[string]bool{
		`{}`: true, `{"host":"127.0.0.1"}`: true, `{"host":"Localhost"}`: true, `{"host":"::1"}`: true,
		`{"host":"192.0.2.7"}`: false, `{"host":"gateway.example"}`: false,
	} {
		if local, number := describeIBKR([]byte(config)); local != want || number != "" {
			t.Errorf("%s gives %t and %q", config, local, number)
		}
	}
}
