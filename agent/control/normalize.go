package control

import (
	"cmp"
	"encoding/json"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/logs"
	"alicectl/registry"
)

const (
	maxDetail = 500
	maxUptime = 10 * 365 * 24 * 60 * 60
)

// reported is a status as a Guardian of any version may send it, with numbers that need not be whole.
type reported struct {
	api.Status
	Control struct {
		APIVersion          float64  `json:"apiVersion"`
		MinClientAPIVersion float64  `json:"minClientApiVersion"`
		Capabilities        []string `json:"capabilities"`
	} `json:"control"`
	UptimeSeconds json.RawMessage `json:"uptimeSeconds"`
}

// Blank is the status of a project whose Guardian gave no usable answer.
func Blank(project api.Identity, class api.Class, state string) api.Status {
	return api.Status{
		Protocol: Protocol,
		Control:  api.Control{APIVersion: 1, MinClientAPIVersion: 1, Capabilities: []string{}},
		Class:    class, State: state,
		ProductVersion: api.Unknown, RuntimeVersion: api.Unknown,
		Home: project.Home, AliceProject: project,
		Provider:     api.Provider{Kind: api.ProviderUnknown},
		Capabilities: []string{},
	}
}

// Normalize turns a Guardian's answer into a status. Only known fields of a
// known form are kept, so no token, internal port or variable can pass through.
func Normalize(result json.RawMessage, project api.Identity, secrets logs.Secrets) (api.Status, error) {
	var in reported
	if !decodeObject(result, &in) {
		return api.Status{}, fault.Errorf(fault.CodeInvalidResponse, "the Guardian's status is not a JSON object")
	}
	out := Blank(project, api.ClassUnhealthy, Word(in.State))
	out.Control = api.Control{
		APIVersion:          versionNumber(in.Control.APIVersion),
		MinClientAPIVersion: versionNumber(in.Control.MinClientAPIVersion),
		Capabilities:        words(in.Control.Capabilities),
	}
	out.Owner = cleanOwner(in.Owner)
	out.Capabilities = words(in.Capabilities)
	if out.Control.MinClientAPIVersion > APIVersion {
		out.Class = api.ClassIncompatible
		out.Detail = "the Guardian needs a newer version of the control API than this program has"
		return out, nil
	}

	product, runtime := matching(in.ProductVersion, isVersion), matching(in.RuntimeVersion, isVersion)
	out.ProductVersion = cmp.Or(product, runtime, api.Unknown)
	out.RuntimeVersion = cmp.Or(runtime, product, api.Unknown)
	out.AliceProject = cleanIdentity(in.AliceProject, project)
	if port := in.Endpoints.WebPort(); port != 0 {
		out.Endpoints.Web = api.LoopbackURL(port)
	}
	out.Provider = cleanProvider(in.Provider, out.Owner)
	out.PendingActivation = cleanActivation(in.PendingActivation, secrets)
	out.UptimeSeconds = uptime(in.UptimeSeconds, out.Owner)
	out.Components.Alice, out.ComponentDetail.Alice = cleanComponent(in.Components.Alice, in.ComponentDetail.Alice, secrets)
	out.Components.UTA, out.ComponentDetail.UTA = cleanComponent(in.Components.UTA, in.ComponentDetail.UTA, secrets)
	out.Components.Connector, out.ComponentDetail.Connector = cleanComponent(in.Components.Connector, in.ComponentDetail.Connector, secrets)
	out.Detail = CleanDetail(in.Detail, secrets)

	switch state := api.Class(out.State); {
	case state == api.ClassStarting, state == api.ClassStopping:
		out.Class = state
	case state == api.ClassRunning && out.Components.Alice == api.ComponentReady:
		out.Class = state
	}
	return out, nil
}

func versionNumber(n float64) int { return int(math.Ceil(min(max(n, 1), math.MaxInt32))) }

func cleanOwner(in *api.Owner) *api.Owner {
	if in == nil || in.PID <= 0 {
		return nil
	}
	out := &api.Owner{
		Surface:    Word(in.Surface),
		PID:        in.PID,
		InstanceID: cmp.Or(matching(in.InstanceID, isIdent), api.Unknown),
		LaunchRoot: matching(in.LaunchRoot, isPath),
	}
	if in.StartedAt != nil {
		out.StartedAt = Time(*in.StartedAt)
	}
	if in.Mode == api.ModeDetached || in.Mode == api.ModeForeground {
		out.Mode = in.Mode
	}
	return out
}

func cleanIdentity(in, local api.Identity) api.Identity {
	suffix, isID := strings.CutPrefix(in.ID, "alice-project-")
	if filepath.Clean(in.Home) != local.Home || !isID || len(suffix) < 8 || !madeOf(suffix, 96, lower+digits+"_-") ||
		!registry.ValidKey(in.Key) || !isPath(in.DisplayName) || utf8.RuneCountInString(in.DisplayName) > 80 {
		return local
	}
	if in.AppRoot != nil && !isPath(*in.AppRoot) {
		in.AppRoot = nil
	}
	in.Home = local.Home
	return in
}

func cleanProvider(in api.Provider, owner *api.Owner) api.Provider {
	var launchRoot string
	if owner != nil {
		launchRoot = owner.LaunchRoot
	}
	out := api.Provider{
		Kind:            in.Kind,
		Root:            cmp.Or(matching(in.Root, isPath), launchRoot),
		ContentIdentity: matching(in.ContentIdentity, isIdent),
	}
	switch {
	case in.Kind.IsOpenAlice(), in.Kind.IsOurs():
	case slices.Contains([]api.ProviderKind{"docker", "electron", "remote", api.ProviderUnknown}, in.Kind):
	case launchRoot != "":
		out.Kind = api.ProviderSource
	default:
		out.Kind = api.ProviderUnknown
	}
	return out
}

func cleanActivation(in *api.PendingActivation, secrets logs.Secrets) *api.PendingActivation {
	if in == nil || !isVersion(in.ProductVersion) {
		return nil
	}
	return &api.PendingActivation{
		ProductVersion: in.ProductVersion, RestartRequired: in.RestartRequired, Reason: CleanDetail(in.Reason, secrets),
	}
}

func uptime(raw json.RawMessage, owner *api.Owner) *int64 {
	var seconds *float64
	if json.Unmarshal(raw, &seconds) != nil || seconds == nil {
		if owner == nil || owner.StartedAt == nil {
			return nil
		}
		started, _ := time.Parse(time.RFC3339, *owner.StartedAt) // cleanOwner has parsed it
		seconds = new(time.Since(started).Seconds())
	}
	return new(int64(min(max(*seconds, 0), maxUptime)))
}

func cleanComponent(state string, in api.ComponentDetail, secrets logs.Secrets) (string, api.ComponentDetail) {
	if state != "" {
		state = Word(state)
	}
	if in.State == "" {
		return state, api.ComponentDetail{}
	}
	return state, api.ComponentDetail{
		State: Word(in.State), PID: max(in.PID, 0), Required: in.Required, Detail: CleanDetail(in.Detail, secrets),
	}
}

// CleanDetail makes free text fit for a status: one line, redacted, and bounded.
func CleanDetail(text string, secrets logs.Secrets) string {
	if text == "" {
		return ""
	}
	text = secrets.Redact(strings.Join(strings.FieldsFunc(text, unicode.IsControl), " "))
	if runes := []rune(text); len(runes) > maxDetail {
		text = string(runes[:maxDetail])
	}
	return strings.TrimSpace(text)
}

// Time is text if it is a timestamp, and nil otherwise.
func Time(text string) *string {
	if _, err := time.Parse(time.RFC3339, text); err != nil {
		return nil
	}
	return &text
}

// Word is text if it has the form of a state or a surface, and "unknown" otherwise.
func Word(text string) string { return cmp.Or(matching(text, isWord), api.Unknown) }

func words(in []string) []string {
	out := append([]string{}, in...)
	out = slices.DeleteFunc(out, func(text string) bool { return !isWord(text) })
	slices.Sort(out)
	return slices.Compact(out)
}

const (
	lower        = "abcdefghijklmnopqrstuvwxyz"
	digits       = "0123456789"
	alphanumeric = lower + "ABCDEFGHIJKLMNOPQRSTUVWXYZ" + digits
)

func isWord(text string) bool {
	return madeOf(text, 64, lower+digits+".-") && madeOf(text[:1], 1, lower)
}
func isIdent(text string) bool { return madeOf(text, 128, alphanumeric+"._-") }

func isVersion(text string) bool {
	return madeOf(text, 128, alphanumeric+".+_-") && madeOf(text[:1], 1, alphanumeric)
}

func isPath(text string) bool {
	return text != "" && len(text) <= 4096 && !strings.ContainsFunc(text, unicode.IsControl)
}

func madeOf(text string, limit int, alphabet string) bool {
	return text != "" && len(text) <= limit && strings.Trim(text, alphabet) == ""
}

func matching(text string, valid func(string) bool) string {
	if valid(text) {
		return text
	}
	return ""
}
