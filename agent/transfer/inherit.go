package transfer

import (
	"regexp"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/trading"
)

// modeFile is OpenAlice's trading settings.
const modeFile = "data/config/trading.json"

// inheritance is that of the source, for a copy that is made now.
func (s Source) inheritance(now time.Time) *api.Inheritance {
	inherited := s.Inheritance
	if inherited.Standby == nil && (s.Packing.Backup || s.Packing.KeepSource) {
		from := api.Place{Machine: s.Machine, Project: s.Project.Key, Home: s.Project.Home}
		inherited.Standby = &api.Standby{From: from, CopiedAt: now.UTC()}
	}
	return &inherited
}

// inherit gives the staged home its role and its mode. Only links that stay inside the home have been made.
func (s *stage) inherit() error {
	staged := home.Home{Dir: s.root.Name()}
	saved, unreadable := trading.SavedMode(staged)
	if unreadable != nil {
		const aside = modeFile + ".damaged"
		s.Watch.Notice(fault.Advice{Hint: "set the mode with the mode command"},
			"%s cannot be read, so it is restored as %s, and the mode is lite", modeFile, aside)
		if err := s.root.Rename(modeFile, aside); err != nil {
			return err
		}
		saved = api.TradingLite
	}
	inherited := s.inherited(saved)
	role, err := desired.Inherit(staged, inherited, slices.Contains(s.Unreadable, accountsFile))
	if err != nil {
		return err
	}
	if err := desired.RecordArrival(s.StateDir, s.receipt.DestinationProjectID, inherited.Version); err != nil {
		return err
	}
	if !role.MayTrade() {
		return nil // its promotion sets the limit
	}
	if s.restoring && inherited.Mode != api.TradingLite && slices.Contains(s.Unreadable, accountsFile) {
		s.Watch.Notice(fault.Advice{Hint: "if you start it in another way, raise the mode in OpenAlice's Web UI or with the mode command"},
			"the copy is in lite until alicectl first starts it, in case its sealing.key is put back")
	}
	return desired.LimitCopy(s.StateDir, s.receipt.DestinationProjectID, inherited.Mode)
}

// inherited completes the Inheritance of a backup that has none, as those of the first release do not.
func (s *stage) inherited(saved api.TradingMode) api.Inheritance {
	inherited := api.Inheritance{Mode: saved}
	if s.Inheritance != nil {
		inherited = *s.Inheritance
	} else if slices.ContainsFunc(s.EnvLeftBehind, api.IsModeVariable) {
		inherited.Mode = api.TradingLite
		s.Watch.Notice(fault.Advice{Hint: "raise it with the mode command, after any promotion"},
			"a variable set the source's trading mode, and this backup does not have its value, so the copy's mode is lite")
	}
	if s.restoring && inherited.Standby == nil {
		made, _ := time.Parse(time.RFC3339, s.CreatedAt) // without it, every schedule marker of the original counts as newer
		inherited.Standby = &api.Standby{From: api.Place{Project: s.Source.Key, Home: s.Source.Home}, CopiedAt: made}
	}
	return inherited
}

// timeZone is the TZ that keeps the copy's schedules at the source's hours, or "" if it needs none.
func (s *stage) timeZone() string {
	if s.Inheritance == nil {
		return ""
	}
	zone := s.Inheritance.TimeZone
	if zone == "" && s.Inheritance.MachineZone != s.MachineZone {
		zone = s.Inheritance.MachineZone
	}
	if !regexp.MustCompile(`^[\w:/<>+,.-]{0,128}$`).MatchString(zone) {
		s.Watch.Notice(fault.Advice{Hint: "set it with config set env.TZ"}, "the source's TZ is not a time zone, and is not copied")
		return ""
	}
	if zone != s.Inheritance.TimeZone {
		s.Watch.Notice(fault.Advice{Hint: "config unset env.TZ gives it this machine's time zone"},
			"the copy's env.TZ is %s, the time zone of the source's machine, so that its schedules keep their hours", zone)
	}
	return zone
}
