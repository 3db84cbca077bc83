package provider

import (
	"fmt"
	"slices"
	"testing"
)

// FuzzNodeVersion checks that a version is read whatever suffix it has, and that words are no version.
func FuzzNodeVersion(f *testing.F) {
	f.Add(uint16(22), uint16(19), uint16(0), "nightly20260101.7")
	f.Add(uint16(8), uint16(0), uint16(10), "99.0.0")
	f.Fuzz(func(t *testing.T, major, minor, patch uint16, text string) {
		version := fmt.Sprintf("%d.%d.%d", major, minor, patch)
		numbers := []int{int(major), int(minor), int(patch)}
		for said, want := range map[string][]int{version: numbers, version + "-" + text: numbers, "node " + text: {0, 0, 0}} {
			if got := versionNumbers(said); !slices.Equal(got, want) {
				t.Fatalf("%q is read as %v", said, got)
			}
		}
	})
}
