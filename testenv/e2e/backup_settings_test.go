package e2e

import (
	"os"
	"strings"
	"testing"

	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

// savedSetting is a value in a project's entry of config.json.
func (u user) savedSetting(project, path string) string {
	return testuser.Field(u.Read(u.Home+configFile), "projects."+project+".alicectl."+path)
}

func TestABackupHoldsTheSettingsAndShowsNoValue(t *testing.T) {
	need.Time(t)
	u := newResticUser(t)
	u.Trader(1)
	u.wrapRestic(`echo "$@" >>~/arguments`)
	for key, value := range map[string]string{
		"env.DESK_KEY": "/hunter2+key", "env.CACHE": u.DefaultHome("cache"), "backupExclude": "*.tmp", "env.OPENALICE_TRADING_MODE": "readonly",
		"env.NODE_OPTIONS": "--title=hunter2", "env.TOOLS": u.Dir, "env.OPENALICE_UTA_PORT": "4000", "prepare": "make hunter2",
	} {
		u.Must("config", "set", "--", key, value)
	}
	u.Must(words("config set --defaults env.SHARED hunter2-shared")...)
	u.Must(words("config set --defaults env.STILL_SHARED hunter2-still")...)
	var shown strings.Builder
	run := func(args []string) string {
		done := u.Must(args...)
		shown.WriteString(done.Stdout + done.Stderr)
		return done.Stdout + done.Stderr
	}
	u.Lacks(run(words("project backup --no-encrypt --output all.tar.zst --json"))+run(withRepo("project backup")), "not in the backup")
	u.Contains(run(words("project restore all.tar.zst --verify --json")), "env.DESK_KEY")
	u.Must(words("config unset --defaults env.SHARED")...) // as on another machine

	for key, from := range map[string]func(string) []string{
		"file": func(line string) []string { return words(line + " all.tar.zst") }, "snapshot": withRepo,
	} {
		said := run(from("project restore --to-project " + key + " --to-home " + key))
		off := u.Home + "/" + key + "/settings.alicectl-off"
		u.Contains(said, ": prepare, env.NODE_OPTIONS, env.OPENALICE_UTA_PORT, env.SHARED, env.TOOLS\n", off)
		u.Equal("the variables", u.savedSetting(key, "env|@keys"), `["CACHE","DESK_KEY"]`)
		u.Equal("the key", u.savedSetting(key, "env.DESK_KEY"), "/hunter2+key")
		u.Equal("the path", u.savedSetting(key, "env.CACHE"), u.Home+"/"+key+"/cache")
		u.Equal("the others", u.savedSetting(key, "backupExclude")+u.savedSetting(key, "prepare"), "*.tmp")
		u.Equal("the modes", u.Status("trading.mode", "--project", key)+u.Status("trading.role.recordedMode", "--project", key), "litereadonly")
		u.Contains(u.Read(off), "make hunter2", "--title=hunter2", "hunter2-shared")
		if info, err := os.Stat(off); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%v: %v", info, err)
		}
	}

	// Putting a project back neither revives a key that has been replaced, nor loses it.
	u.Must(words("config set env.DESK_KEY hunter2-new")...)
	for _, replace := range [][]string{words("project restore all.tar.zst --replace --yes"), withRepo("project restore --replace --yes")} {
		u.Contains(run(replace), "different in the backup: env.DESK_KEY, env.SHARED\n")
		u.Equal("the key", u.savedSetting("default", "env.DESK_KEY"), "hunter2-new")
		u.Contains(u.Read(u.DefaultHome("settings.alicectl-off")), "/hunter2+key")
	}

	bare := run(withRepo("project backup --without-credentials --json"))
	u.Contains(bare, "are left out: CACHE, DESK_KEY", "prepare")
	snapshot := testuser.Field(bare, "result.snapshot")
	u.Contains(run(withRepo("project restore --to-project bare --to-home bare --snapshot "+snapshot)), "DESK_KEY", "prepare")
	run(words("project backup --without-credentials --no-encrypt --output bare.tar.zst"))
	run(words("project restore bare.tar.zst --to-project barefile --to-home barefile"))
	u.Equal("the variables", u.savedSetting("bare", "env")+u.savedSetting("barefile", "env"), "")
	u.shell("restic -r repo -p pass dump latest / >bare.tar && ! grep -r hunter2 bare.tar bare barefile")

	run(words("history --json"))
	run(withRepo("project backups --json"))
	u.Lacks(shown.String()+u.Read(u.Home+"/arguments"), "hunter2")
	u.shell("! grep -r hunter2 '" + u.stateDir() + "' --exclude-dir='*.mirror'")
}
