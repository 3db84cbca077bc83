package release

import (
	"os"
	"testing"
)

// FuzzReceipt checks that no receipt moves the pointer anywhere but to the release before, and that one is acted on only once.
func FuzzReceipt(f *testing.F) {
	f.Add(`{"schemaVersion":1,"activeRelease":"2-new","previousRelease":"1-old","productVersion":"2","state":"pending"}`)
	f.Add(`{"schemaVersion":1,"activeRelease":"2-new","previousRelease":"../releases/1-old","productVersion":"2","state":"pending"}`)
	f.Add(`{"schemaVersion":1,"activeRelease":"2-new","previousRelease":null,"productVersion":"2","state":"pending"}`)
	f.Fuzz(func(t *testing.T, text string) {
		installed := upgraded(t, statePending)
		write(t, installed.receiptPath(), text)
		before, displaced := installed.Displaced()
		previous, _ := installed.RollBack("EEARLYEXIT")
		target, _ := os.Readlink(pointer(installed.Root))
		if want := map[bool]string{false: "releases/2-new", true: "releases/1-old"}[displaced]; target != want || displaced != (previous != "") {
			t.Fatalf("the pointer is %q after a rollback to %q; it displaced %+v", target, previous, before)
		}
		if _, again := installed.Displaced(); again {
			t.Fatal("the receipt is still pending")
		}
	})
}
