package transfer

import (
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/registry/file"
)

func TestTheUsersFilesBesideAnInstallationAreCopied(t *testing.T) {
	for name, c := range map[string]struct{ installed, users string }{
		"with an installation": {
			"bin/openalice bin/alice bin/pi.cmd cli/releases/a/b cli/provenance/a.json cli/activation.json cli-versions/a/b sources/a/b",
			"bin/report.sh bin/alice.sh cli/tool/main.py",
		},
		"without one": {"", "bin/report.sh bin/alice cli/staging/a sources/a/b"},
	} {
		for way, take := range map[string]func(*fixture){
			"a transfer": func(f *fixture) { f.transfer() },
			"a backup": func(f *fixture) {
				archive, _ := f.backUp()
				f.restore(archive)
			},
		} {
			t.Run(way+" "+name, func(t *testing.T) {
				f := newFixture(t)
				for path := range strings.FieldsSeq(c.installed + " " + c.users) {
					f.write(path, path)
				}
				take(f)
				for path := range strings.FieldsSeq(c.users) {
					if !file.MayExist(f.to + "/" + path) {
						t.Errorf("%s is lost", path)
					}
				}
				for path := range strings.FieldsSeq(c.installed) {
					if file.MayExist(f.to + "/" + path) {
						t.Errorf("%s was copied", path)
					}
				}
			})
		}
	}
}

func TestNoTransferBringsAnInstallation(t *testing.T) {
	for _, path := range []string{"bin/openalice", "cli/current", "cli/releases"} {
		t.Run(path, func(t *testing.T) {
			dir, _, _ := strings.Cut(path, "/")
			f := newFixture(t)
			m := manifestOf(api.Entry{Path: dir, Kind: api.KindDirectory}, api.Entry{Path: path, Kind: api.KindSymlink, LinkTarget: "a"})
			f.wantCode(f.offer(m, "", ""), api.CodeTransferStream, "must not carry")
		})
	}
}
