package api

import (
	"time"

	"alicectl/agent/api/fault"
)

// IncidentKind is what has gone wrong. A project has at most one open incident of each kind.
type IncidentKind string

// The kinds of incident.
const (
	IncidentCrash       IncidentKind = "crash"
	IncidentCrashLoop   IncidentKind = "crash-loop"
	IncidentHang        IncidentKind = "hang"
	IncidentSlowStart   IncidentKind = "slow-start"
	IncidentTradingDown IncidentKind = "trading-down"
	IncidentConnector   IncidentKind = "connector-down"
	IncidentAccount     IncidentKind = "account-offline"
	IncidentIssue       IncidentKind = "issue-failing"
	IncidentDisk        IncidentKind = "disk-filling"
	IncidentBackup      IncidentKind = "backup-failing"
	IncidentReboot      IncidentKind = "reboot"
	// IncidentLedger is open while a torn ledger cannot be mended, and is otherwise told once.
	IncidentLedger IncidentKind = "ledger-damaged"
	// These three are told once, and are never open.
	IncidentMode        IncidentKind = "mode-raised"
	IncidentModeLowered IncidentKind = "mode-lowered"
	IncidentUpdate      IncidentKind = "update-failed"
)

// Incident is a fault that a project's supervisor has found. It holds no secret, prompt or order.
type Incident struct {
	ID       string       `json:"id"`
	Kind     IncidentKind `json:"kind"`
	OpenedAt time.Time    `json:"openedAt"`
	// Problem says what broke, and Done what the supervisor has done about it, if anything.
	Problem string `json:"problem"`
	Done    string `json:"done,omitempty"`
	// Next is what the user might type.
	Next []fault.Action `json:"next,omitempty"`
}

// AlertPhase says why an alert is sent.
type AlertPhase string

// The phases. An incident has one AlertOpened, any number of AlertReminder, and one AlertEnded.
const (
	AlertOpened   AlertPhase = "opened"
	AlertReminder AlertPhase = "reminder"
	AlertEnded    AlertPhase = "ended"
	// AlertOnce is for something that is over as soon as it has happened, such as a change of mode.
	AlertOnce AlertPhase = "once"
)

// Alert is one message about an incident.
type Alert struct {
	// ID is the same at every attempt to deliver the message.
	ID       string     `json:"id"`
	At       time.Time  `json:"at"`
	Phase    AlertPhase `json:"phase"`
	Project  string     `json:"project"`
	Incident Incident   `json:"incident"`
	// Outcome says how the incident ended. Only AlertEnded has one.
	Outcome string `json:"outcome,omitempty"`
}

// Guard says whether a project is looked after while nobody is watching.
type Guard struct {
	// Guarded is true if a supervisor is running for the project, and has checked it lately.
	Guarded bool `json:"guarded"`
	// Detail says why the project is not guarded.
	Detail string `json:"detail,omitempty"`
	// Next is what the user might type to have it guarded.
	Next []fault.Action `json:"next,omitempty"`
	// Incidents are those that are open, oldest first.
	Incidents []Incident `json:"incidents"`
	Alerts    AlertReach `json:"alerts"`
}

// AlertReach says whether anyone would hear of an incident on a machine. It holds no URL.
type AlertReach struct {
	// Destinations are the names of those that get messages, and Heartbeats of those that get pings.
	Destinations []string `json:"destinations"`
	Heartbeats   []string `json:"heartbeats"`
	// Waiting counts the messages that have not been delivered yet.
	Waiting int `json:"waiting,omitempty"`
	// Failure says why a destination cannot be reached or has refused, or why the list of them cannot be read.
	Failure string `json:"failure,omitempty"`
}
