package alerts

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/probe/notify"
)

// phaseTest is the phase of the message that alerts add and alerts test send.
const phaseTest api.AlertPhase = "test"

// place is this machine in a message.
type place struct {
	// machine is the value of --machine, and host the name that the machine has for itself.
	machine, host string
}

func placeOf(saved settings) place {
	host, _ := os.Hostname() // a message can do without
	return place{machine: cmp.Or(saved.Machine, api.LocalMachine), host: host}
}

// name is the host's for a machine that was set up on itself, since "local" says nothing on a phone.
func (p place) name() string {
	if p.machine == api.LocalMachine && p.host != "" {
		return p.host
	}
	return p.machine
}

// jsonAlert is the body of a post in FormatJSON.
type jsonAlert struct {
	SchemaVersion int            `json:"schemaVersion"`
	ID            string         `json:"id"`
	At            string         `json:"at"`
	Phase         api.AlertPhase `json:"phase"`
	Machine       string         `json:"machine"`
	Host          string         `json:"host"`
	Project       string         `json:"project,omitempty"`
	Incident      *jsonIncident  `json:"incident,omitempty"`
	Outcome       string         `json:"outcome,omitempty"`
	NextActions   []string       `json:"nextActions"`
	Dropped       int            `json:"dropped,omitempty"`
	Text          string         `json:"text"`
}

type jsonIncident struct {
	ID       string           `json:"id"`
	Kind     api.IncidentKind `json:"kind"`
	OpenedAt string           `json:"openedAt"`
	Problem  string           `json:"problem"`
	Done     string           `json:"done,omitempty"`
}

// alertMessage words an alert. dropped counts the earlier messages that were given up.
func alertMessage(alert api.Alert, from place, dropped int, now time.Time) notify.Message {
	incident := alert.Incident
	if incident.OpenedAt.IsZero() {
		incident.OpenedAt = alert.At
	}
	subject := from.name()
	if alert.Project != "" {
		subject += "/" + alert.Project
	}
	what := fmt.Sprintf("%s on %s", strings.ReplaceAll(string(incident.Kind), "-", " "), subject)
	m := notify.Message{ID: alert.ID, Urgent: true, Commands: notify.Commands(incident.Next, from.machine, alert.Project)}
	add := func(label, text string) {
		if text != "" {
			m.Lines = append(m.Lines, label+": "+text)
		}
	}
	done := "Done"
	switch alert.Phase {
	case api.AlertEnded:
		// The outcome says how long it lasted. The end is posted only once the project has stayed well for a while.
		m.Title, m.Urgent, m.Commands = "Ended: "+what, false, []string{}
		m.Lines = notify.Lateness(alert.At, now)
		add("Outcome", alert.Outcome)
		add("The problem was", incident.Problem)
		done = "Done at the time" // its words are in the present, as in "the supervisor is still waiting"
	case api.AlertReminder:
		m.Title = fmt.Sprintf("Still open after %s: %s", notify.Span(alert.At.Sub(incident.OpenedAt)), what)
		m.Lines = notify.Lateness(alert.At, now)
		add("Problem", incident.Problem)
	default:
		m.Title = "Alert: " + what
		m.Lines = notify.Lateness(incident.OpenedAt, now)
		add("Problem", incident.Problem)
	}
	add(done, incident.Done)
	if dropped > 0 {
		add("Earlier messages that could not be delivered", fmt.Sprint(dropped))
	}
	return withJSON(m, from, jsonAlert{
		At: api.Timestamp(alert.At), Phase: alert.Phase, Project: alert.Project, Outcome: alert.Outcome, Dropped: dropped,
		Incident: &jsonIncident{incident.ID, incident.Kind, api.Timestamp(incident.OpenedAt), incident.Problem, incident.Done},
	})
}

func testMessage(name string, from place, now time.Time) notify.Message {
	m := notify.Message{
		ID: strings.ToLower(rand.Text()), Title: "Test: alerts from " + from.name(), Commands: []string{},
		Lines: []string{fmt.Sprintf("This is a test of the destination %s. Alerts about the machine's projects will arrive here.", name)},
	}
	return withJSON(m, from, jsonAlert{At: api.Timestamp(now), Phase: phaseTest})
}

func withJSON(m notify.Message, from place, body jsonAlert) notify.Message {
	body.SchemaVersion, body.ID, body.Machine, body.Host = 1, m.ID, from.machine, from.host
	body.NextActions, body.Text = m.Commands, m.Text()
	m.JSON, _ = json.Marshal(body) // it always encodes
	return m
}
