package release

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

func TestOnlyASystemWithGlibcCanRunARelease(t *testing.T) {
	const glibc, musl = "lib64/ld-linux-x86-64.so.2 ", "lib/ld-musl-x86_64.so.1 "
	for _, test := range []struct{ platform, files, want string }{
		{"linux-x64", glibc, "<nil>"},
		{"linux-x64", glibc + musl, "<nil>"},
		{"linux-arm64", "lib/ld-linux-aarch64.so.1", "<nil>"},
		{"darwin-arm64", "", "<nil>"},
		{"linux-x64", musl, "musl"},
		{"linux-x64", glibc + musl + "etc/alpine-release", "musl"},
		{"linux-arm64", glibc, "has no /lib/ld-linux-aarch64.so.1"},
		{"linux-riscv64", "", "no release for linux-riscv64"},
	} {
		root := fstest.MapFS{}
		for _, name := range strings.Fields(test.files) {
			root[name] = &fstest.MapFile{}
		}
		if got := fmt.Sprint(checkSystem(test.platform, root)); !strings.Contains(got, test.want) {
			t.Errorf("%s with %q: %s, want %s", test.platform, test.files, got, test.want)
		}
	}
}
