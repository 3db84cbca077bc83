package registry

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

const targetsPath = "~/.openalice/state/remote-targets.json"

func TestTargetHashIsOpenAlices(t *testing.T) {
	want := fmt.Sprintf("%x", sha256.Sum256([]byte(`["ada@box",22,"/srv/a&b"]`)))
	equal(t, TargetHash(MachineEntry{Target: "ada@box"}, "/srv/a&b"), want)
}

func TestADamagedTargetsFileReadsAsEmpty(t *testing.T) {
	f := newFixture(t, "")
	f.write(targetsPath, `{"version":1,"targets":`)
	equal(t, f.TargetPorts(), map[string]int{})
	noError(t, f.RememberTargetPort(t.Context(), "a", 30001))
	equal(t, f.TargetPorts(), map[string]int{"a": 30001})
	f.wantMode(targetsPath, 0o600)
}

func TestOnlyTheNewestTargetsAreKept(t *testing.T) {
	f := newFixture(t, "")
	f.env["OPENALICE_REMOTE_STATE_FILE"] = "~/elsewhere.json"
	var entries []string
	for i := range keptTargets {
		entries = append(entries, fmt.Sprintf(`"t%d":{"localPort":%d,"updatedAt":"2020-01-01T00:00:%02d.000Z"}`, i, 30000+i, i))
	}
	f.write("~/elsewhere.json", `{"version":1,"targets":{`+strings.Join(entries, ",")+`}}`)
	noError(t, f.RememberTargetPort(t.Context(), "new", 31000))
	ports := f.TargetPorts()
	equal(t, []int{len(ports), ports["t0"], ports["t1"], ports["new"]}, []int{keptTargets, 0, 30001, 31000})
}

func TestRememberingAPortDoesNotBringBackAMissingHome(t *testing.T) {
	f := newFixture(t, schema3(`"projects":{"default":{"home":"~/.openalice"}}`))
	f.wantError(f.RememberTargetPort(t.Context(), "a", 30001), fault.CodeHomeMissing, "is missing")
	equal(t, file.Exists(f.expand("~/.openalice")), false)
}
