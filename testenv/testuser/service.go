package testuser

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/agent/service"
)

// standInCrontab is on every user's PATH, so that no test reaches a real account's crontab. It keeps the table in
// ~/.crontab, and refuses everything while ~/.crontab-denied exists.
const standInCrontab = `#!/bin/sh
table=$HOME/.crontab
if [ -e "$table-denied" ]; then
  echo 'You are not allowed to use this program (crontab)' >&2
  exit 1
fi
case $1 in
-l) cat "$table" 2>/dev/null || { echo 'no crontab for ada' >&2; exit 1; } ;;
-) cat >"$table" ;;
*) exit 2 ;;
esac
`

func writeCrontab(programs Programs) error {
	return os.WriteFile(programs.Path("crontab"), []byte(standInCrontab), 0o755) //nolint:gosec // a second account runs it too
}

// ShieldServiceManagers keeps a user whose Programs were not made by Build away from the real account's crontab, systemd and launchd.
func (u *User) ShieldServiceManagers() {
	u.tb.Helper()
	const absent = "#!/bin/sh\necho 'Failed to connect to bus: No such file or directory' >&2\nexit 1\n"
	for name, script := range map[string]string{"crontab": standInCrontab, "systemctl": absent, "loginctl": absent, "launchctl": absent} {
		path := filepath.Join(u.Dir, "bin", name)
		u.Write(path, script)
		u.must(os.Chmod(path, 0o700)) //nolint:gosec // it is a program
	}
}

// Supervise puts a project under a detached service, which needs no systemd and accepts root, and returns when its
// Runtime is ready. args are selectors, or other flags of service install. A service reads only saved settings,
// so the user's OPENALICE_* variables must have been made settings.
func (u *User) Supervise(args ...string) Result {
	u.tb.Helper()
	return u.Must(append([]string{"service", "install", "--detached", "--yes", "--json"}, args...)...)
}

// Supervisor waits until a project's service has a process, and returns that.
func (u *User) Supervisor(selectors ...string) (process proc.Process) {
	u.tb.Helper()
	u.Until("the service has a process", func() (found bool) {
		status := u.Run(append([]string{"status", "--json", "--wait", "1"}, selectors...)...)
		pid, _ := strconv.Atoi(status.Field("result.service.pid"))
		process, found = proc.Find(pid)
		return found && pid != 0
	})
	return process
}

// SaveQuietSettings turns the variables that keep the real OpenAlice from calling out into settings of every project, which a service has too.
func (u *User) SaveQuietSettings(machine ...string) {
	u.tb.Helper()
	u.Env = u.Env.Without("OPENALICE_NO_UPDATE_CHECK", "OPENALICE_BROKER_PACK_AUTO_UPDATE")
	u.Must(append([]string{"config", "set", "updateChecks", "false", "--defaults"}, machine...)...)
	u.Must(append([]string{"config", "set", "env.OPENALICE_BROKER_PACK_AUTO_UPDATE", "0", "--defaults"}, machine...)...)
}

// QuietHome turns off the feeds of the home in dir, by which the real OpenAlice would call out.
func (u *User) QuietHome(dir string) {
	u.tb.Helper()
	u.Write(dir+"/data/config/news.json", `{"enabled":false,"feeds":[]}`)
	u.Write(dir+"/data/config/market-data.json", `{"enabled":false,"hub":{"enabled":false,"baseUrl":"http://127.0.0.1:9"}}`)
	u.Write(dir+"/data/cache/equity/symbols.json",
		`{"cachedAt":"`+api.Timestamp(time.Now())+`","sources":["sec"],"count":0,"entries":[]}`)
}

// LeaveIncident gives the local Default a service whose supervisor has reported one open incident, and then ended.
// A living one would close the incident, having found nothing wrong.
func (u *User) LeaveIncident(kind api.IncidentKind, problem string) {
	u.tb.Helper()
	printed := u.Must("service", "print", "--detached", "--json")
	u.Write(printed.Field("result.service.path"), printed.Field("result.content"))
	_, root, _ := strings.Cut(printed.Field("result.content"), service.EnvRoot+"=")
	root, _, _ = strings.Cut(root, "\n")
	incident := api.Incident{
		ID: "test", Kind: kind, OpenedAt: time.Now(), Problem: problem, Done: "nothing yet", Next: []fault.Action{fault.OnProject("history")},
	}
	records := service.RecordsOf(filepath.Join(root, "alicectl"), u.Status("aliceProject.id"))
	u.must(records.SaveReport(service.Report{Incidents: []api.Incident{incident}}))
}
