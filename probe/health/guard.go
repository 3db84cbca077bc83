package health

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe/format"
)

// Guard says whether a project is looked after, whether anyone would be told of a fault, and which incidents are open.
// The zero value is that of a project with no current reading. Its texts come from the machine.
type Guard struct {
	api.Guard
	Known bool
	// AtStake says that the project is in pro, and that nobody has stopped it.
	AtStake bool
}

// GuardOf is what a status says of its guard.
func GuardOf(status api.Status) Guard {
	if status.Guard == nil {
		return Guard{}
	}
	meantToRun := status.Class != api.ClassAbsent || status.Crash != nil
	return Guard{Guard: *status.Guard, Known: true, AtStake: meantToRun && TradingOf(status).Mode == api.TradingPro}
}

// AffectsTrading reports whether an incident means that the project may not be trading. So does one of a kind that we do not know.
func AffectsTrading(incident api.Incident) bool {
	harmless := []api.IncidentKind{api.IncidentConnector, api.IncidentIssue, api.IncidentDisk, api.IncidentBackup, api.IncidentMode}
	return !slices.Contains(harmless, incident.Kind)
}

// IncidentTone is the colour of an open incident.
func IncidentTone(incident api.Incident) Tone {
	if AffectsTrading(incident) {
		return ToneBad
	}
	return ToneWarn
}

// IncidentText says what broke, since when, and what was done.
func IncidentText(incident api.Incident, zone *time.Location) string {
	text := incident.Problem + " (since " + format.Time(incident.OpenedAt.In(zone)) + ")"
	if incident.Done != "" {
		text += "; done: " + incident.Done
	}
	return text
}

// Outage is the oldest open incident that affects trading, or nil.
func (g Guard) Outage() *api.Incident {
	if i := slices.IndexFunc(g.Incidents, AffectsTrading); i >= 0 {
		return &g.Incidents[i]
	}
	return nil
}

// Limit is the health of a project that is otherwise at level. It is not Healthy during an Outage.
func (g Guard) Limit(level Level) Level {
	if level == Healthy && g.Outage() != nil {
		return Degraded
	}
	return level
}

// Recipients are the machine's destinations. A heartbeat counts, since its silence is an alert.
func (g Guard) Recipients() []string {
	return slices.Concat(g.Alerts.Destinations, g.Alerts.Heartbeats)
}

// WouldTell reports whether anyone would hear of an incident now.
func (g Guard) WouldTell() bool {
	return g.Guarded && g.Alerts.Failure == "" && len(g.Recipients()) > 0
}

// IsLacking reports whether String deserves a warning: nobody would be told, and money is at stake or delivery has broken.
func (g Guard) IsLacking() bool {
	return !g.WouldTell() && (g.AtStake || (g.Guarded && g.Alerts.Failure != ""))
}

// Word is for a narrow column. An open incident takes the place of the rest.
func (g Guard) Word() string {
	switch {
	case !g.Known:
		return api.Unknown
	case len(g.Incidents) > 0:
		return "incident"
	case !g.Guarded:
		return "unguarded"
	case !g.WouldTell():
		return "no alerts"
	default:
		return "guarded"
	}
}

// Tone is the colour of Word.
func (g Guard) Tone() Tone {
	switch {
	case g.Outage() != nil:
		return ToneBad
	case len(g.Incidents) > 0:
		return ToneWarn
	default:
		return g.TextTone()
	}
}

// String says whether the project is guarded, and who would be told. It leaves the incidents out.
func (g Guard) String() string {
	switch {
	case !g.Known:
		return api.Unknown
	case !g.Guarded:
		return "unguarded, and nobody would be told: " + cmp.Or(g.Detail, "no supervisor runs")
	case g.Alerts.Failure != "":
		return "guarded, but alerts cannot be delivered: " + g.Alerts.Failure
	case !g.WouldTell():
		return "guarded, but nobody would be told: its machine has no alert destination"
	default:
		return "guarded; alerts go to " + strings.Join(g.Recipients(), ", ")
	}
}

// TextTone is the colour of String.
func (g Guard) TextTone() Tone {
	switch {
	case g.WouldTell():
		return ToneGood
	case g.IsLacking():
		return ToneWarn
	default:
		return ToneDim
	}
}

// Remedy is what to type for a guard that IsLacking, and is otherwise empty.
func (g Guard) Remedy() []fault.Action {
	switch {
	case !g.IsLacking():
		return nil
	case !g.Guarded:
		return g.Next
	case g.Alerts.Failure != "":
		return []fault.Action{fault.OnMachine("alerts", "test")}
	default:
		return []fault.Action{fault.OnMachine("alerts", "add", "NAME", "--url", "@FILE")}
	}
}
