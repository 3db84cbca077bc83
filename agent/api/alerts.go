package api

import (
	"strings"
	"time"

	"alicectl/agent/api/fault"
)

// Methods about where a machine sends its alerts. No result holds a URL.
const (
	MethodListAlerts  Method[None, AlertSetup]           = "alerts.list"
	MethodAddAlert    Method[AddAlertParams, AlertSetup] = "alerts.add"
	MethodTestAlerts  Method[AlertParams, AlertSetup]    = "alerts.test"
	MethodRemoveAlert Method[AlertParams, AlertSetup]    = "alerts.remove"
	// MethodFindAlert changes nothing, and sends nothing to the URL.
	MethodFindAlert Method[FindAlertParams, FoundAlert] = "alerts.find"
)

// CodeAlert says that a destination refused a message, or could not be reached.
const CodeAlert fault.Code = "EALERT"

// AlertFormat says what a destination expects to be sent.
type AlertFormat string

// The formats. All but FormatHeartbeat take messages.
const (
	FormatSlack      AlertFormat = "slack"
	FormatDiscord    AlertFormat = "discord"
	FormatTelegram   AlertFormat = "telegram"
	FormatNtfy       AlertFormat = "ntfy"
	FormatGotify     AlertFormat = "gotify"
	FormatGoogleChat AlertFormat = "google-chat"
	FormatTeams      AlertFormat = "teams"
	FormatJSON       AlertFormat = "json"
	FormatHeartbeat  AlertFormat = "heartbeat"
)

// MessageFormats lists the formats that take messages.
func MessageFormats() []AlertFormat {
	return []AlertFormat{FormatSlack, FormatDiscord, FormatTelegram, FormatNtfy, FormatGotify, FormatGoogleChat, FormatTeams, FormatJSON}
}

// AlertFormats lists every format.
func AlertFormats() []AlertFormat { return append(MessageFormats(), FormatHeartbeat) }

// AddAlertParams describe a new destination, or the new URL of one that exists.
type AddAlertParams struct {
	Name string `json:"name"`
	// URL is a secret.
	URL string `json:"url"`
	// Format is "" to go by the URL.
	Format AlertFormat `json:"format,omitempty"`
	// Machine is the value of --machine that selects this machine on the user's computer.
	Machine string `json:"machine"`
}

// AlertParams name a destination. A test with no name goes to all of them.
type AlertParams struct {
	Name string `json:"name,omitempty"`
}

// FindAlertParams hold a URL, which is a secret.
type FindAlertParams struct {
	URL string `json:"url"`
}

// FoundAlert is all the destinations, and the Name of one that has the URL, or "".
type FoundAlert struct {
	Name         string             `json:"name,omitempty"`
	Destinations []AlertDestination `json:"destinations"`
}

// AlertSetup is the destinations that a request listed or acted on.
type AlertSetup struct {
	Destinations []AlertDestination `json:"destinations"`
	// Unguarded are the machine's projects that have no supervisor to send for them.
	Unguarded []UnguardedProject `json:"unguarded,omitempty"`
}

// AlertOutcome is what a request did to a destination.
type AlertOutcome string

// The outcomes.
const (
	AlertAdded     AlertOutcome = "added"
	AlertReplaced  AlertOutcome = "replaced"
	AlertDelivered AlertOutcome = "delivered"
	AlertFailed    AlertOutcome = "failed"
	AlertRemoved   AlertOutcome = "removed"
)

// AlertDestination is one place that a machine sends to.
type AlertDestination struct {
	Name string `json:"name"`
	// Format is "" if the destination's file cannot be read.
	Format AlertFormat `json:"format"`
	// Outcome is "" in a list.
	Outcome AlertOutcome `json:"outcome,omitempty"`
	// Unconfirmed says that the test was accepted by a service that does not say whether it has shown it to anyone.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Waiting counts the messages in its outbox.
	Waiting int `json:"waiting"`
	// DeliveredAt is when it last took a message or a ping.
	DeliveredAt time.Time `json:"deliveredAt,omitzero"`
	// Failure is why the latest attempt failed, or "" if that succeeded.
	Failure string `json:"failure,omitempty"`
}

// UnguardedProject is a project about which no alert would be sent.
type UnguardedProject struct {
	Key string `json:"key"`
	// Detail is that of its Guard.
	Detail string         `json:"detail"`
	Next   []fault.Action `json:"next,omitempty"`
}

// CheckAlertName refuses a name that could not be a directory. It does not repeat the name, which may be a misplaced URL.
func CheckAlertName(name string) error {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	if name == "" || len(name) > 32 || !strings.Contains(letters, name[:1]) || strings.Trim(name, letters+"0123456789_-") != "" {
		return fault.Errorf(fault.CodeUsage, "the name of a destination must be up to 32 of a-z, 0-9, _ and -, with a letter first").
			WithHint("choose a name such as phone, and give the URL with --url")
	}
	return nil
}
