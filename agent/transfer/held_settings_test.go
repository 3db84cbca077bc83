package transfer

import (
	"bytes"
	"strings"
	"testing"

	"alicectl/agent/api"
)

func TestWhichSettingsARestoreApplies(t *testing.T) {
	for keys, want := range map[string]bool{
		"updateChecks healthPath backupExclude env.HTTPS_PROXY env.no_proxy env.BROKER_KEY env.GITHUB_TOKEN env.MAX_ORDERS env.LANG " +
			"env.ANTHROPIC_BASE_URL env.OPENALICE_TRUSTED_PROXIES env.GIT_AUTHOR_NAME env.NODE_ENV": true,
		"command prepare node path appDir port home retired unknown env.TZ env.OPENALICE_TRADING_MODE env.OPENALICE_LITE_MODE " +
			"env.LD_PRELOAD env.DYLD_INSERT_LIBRARIES env.NODE_OPTIONS env.NODE_PATH env.BUN_OPTIONS env.BASH_ENV env.PYTHONPATH " +
			"env.GIT_SSH_COMMAND env.npm_config_registry env.SHELL env.HOME env.AQ_LAUNCHER_ROOT env.OPENALICE_UTA_PORT " +
			"env.OPENALICE_UTA_URL env.OPENALICE_TOOL_SOCKET env.OPENALICE_BROKER_PACK_BASE_URL": false,
	} {
		for key := range strings.FieldsSeq(keys) {
			if isRestored(api.SettingValue{Key: key, Value: "x"}) != want {
				t.Errorf("%s is applied: %t", key, !want)
			}
		}
	}
}

// archiveWith is a backup that names those keys, whatever it holds.
func (f *fixture) archiveWith(keys []string, held []heldSetting) *bytes.Buffer {
	f.Helper()
	f.source.held = held
	backup, err := f.source.PlanBackup(f.Context())
	f.must(err)
	backup.Expected.HeldSettings = keys
	var archive bytes.Buffer
	_, _, err = backup.Archive(f.Context(), &archive, nil)
	f.must(err)
	return &archive
}

func TestASettingThatCannotBeUsedIsKeptAndFailsNoRestore(t *testing.T) {
	f := newFixture(t)
	f.write(settingsFile+offMark, "earlier")
	held := []heldSetting{{SettingValue: api.SettingValue{Key: "env.KEY", Value: "s3cret"}}}
	for key, value := range map[string]string{
		"env.OPENALICE_TRADING_MODE": "pro", "env.OPENALICE_DISABLE_AUTH": "1", "updateChecks": "often", "provider": "command", "newer": "x",
	} {
		held = append(held, heldSetting{SettingValue: api.SettingValue{Key: key, Value: value}})
	}
	result, err := f.receiver.Restore(f.Context(), f.archiveWith(keysOf(held), held))
	f.must(err)
	if env := f.arrivedLaunch().Env; len(env) != 1 || env["KEY"].Value != "s3cret" || len(result.SwitchedOff) != 5 {
		t.Fatalf("the variables are %v, and these are off: %v", env, result.SwitchedOff)
	}
	if !strings.Contains(f.arrived(result.SwitchedOff[0].Path), "often") || f.arrived(settingsFile+offMark) != "earlier" {
		t.Error("a setting that is switched off is lost")
	}
}

func TestABackupThatLacksASettingWhichItNamesIsRefused(t *testing.T) {
	f := newFixture(t)
	for _, held := range [][]heldSetting{nil, {{SettingValue: api.SettingValue{Key: "env.OTHER"}}}} {
		_, err := Verify(f.Context(), f.archiveWith([]string{"env.KEY"}, held), nil)
		f.wantCode(err, api.CodeBackup, settingsMember)
	}
}
