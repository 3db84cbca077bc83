package supervisor

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"alicectl/agent/alerts"
	"alicectl/agent/api"
	"alicectl/agent/desired"
	"alicectl/agent/lifecycle"
	"alicectl/agent/service"
)

func TestTheHeartbeatSpeaksForEveryProject(t *testing.T) {
	dir := t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s := supervisor{project: Project{machine: lifecycle.Machine{StateDir: dir, UserHome: dir}}}
	s.reporter = newReporter("lab", service.RecordsOf(dir, "lab"), alerts.In(dir), func(string) {})
	s.reporter.publish(t.Context())
	want := func(when string, well bool) {
		t.Helper()
		if s.allWell() != well {
			t.Fatalf("%s, all is well: %t", when, !well)
		}
	}
	other := service.RecordsOf(dir, "other")
	must(other.SaveReport(service.Report{}))
	want("with two healthy projects", true)
	s.reporter.raise(t.Context(), problem{kind: api.IncidentHang})
	want("while this one hangs", false)
	s.reporter.clear(t.Context(), api.IncidentHang)
	want("afterwards", true)
	must(other.SaveReport(service.Report{Incidents: []api.Incident{{Kind: api.IncidentCrash}}}))
	want("after the other has crashed", false)

	must(other.SaveReport(service.Report{}))
	must(os.Chtimes(filepath.Join(string(other), "report.json"), time.Time{}, time.Now().Add(-time.Hour)))
	want("after the other's service was removed by hand", true)
	definition := s.project.machine.Host().Locate("other", api.UserService).Path
	must(os.MkdirAll(filepath.Dir(definition), 0o700))
	must(os.WriteFile(definition, []byte("[Service]\nExecStart=/bin/alicectl --internal-role service\n"), 0o600))
	want("while the other's supervisor is silent", false)
	must(desired.KeepDown(other))
	want("once the other is stopped with down", true)
}
