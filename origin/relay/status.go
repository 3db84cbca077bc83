package relay

import (
	"cmp"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/fleet"
	"alicectl/origin/tunnel"
	"alicectl/probe/health"
)

// Status is OpenAlice's status object, with our fields after DefaultSaveError. It holds no secret.
type Status struct {
	SchemaVersion    int           `json:"schemaVersion"`
	Generation       int           `json:"generation"`
	Target           *StatusTarget `json:"target"`
	Switching        bool          `json:"switching"`
	TargetConnection *string       `json:"targetConnection"`
	DefaultSaveError *string       `json:"defaultSaveError"`

	TargetURL    *string       `json:"targetUrl"`
	TargetHealth *health.Level `json:"targetHealth"`
	// TargetTrading is what the latest check read. It is left out while checks fail.
	TargetTrading *api.Trading `json:"targetTrading,omitempty"`
	// ForwardOpen says that requests are being passed, whatever the health.
	ForwardOpen bool         `json:"forwardOpen"`
	TargetIssue *StatusIssue `json:"targetIssue"`
	// UsualPort is set if the target's remembered port was taken.
	UsualPort int `json:"usualPort,omitempty"`
}

// StatusTarget names the selected target.
type StatusTarget struct {
	Machine     string `json:"machine"`
	MachineName string `json:"machineName"`
	Project     string `json:"project"`
	ProjectName string `json:"projectName"`
	ProjectID   string `json:"projectId"`
	Transport   string `json:"transport"`
}

// StatusIssue is why the latest check failed.
type StatusIssue struct {
	Code    fault.Code `json:"code"`
	Message string     `json:"message"`
	Hint    string     `json:"hint,omitempty"`
}

// StatusOf is a controller's state as /relay/v1/status gives it.
func StatusOf(state tunnel.State) Status {
	status := Status{SchemaVersion: 1, Generation: state.Generation, Switching: state.Switching}
	if state.DefaultSaveError != nil {
		status.DefaultSaveError = &state.DefaultSaveError.Message
	}
	now := state.Attachment
	if now == nil {
		return status
	}
	status.Target = &StatusTarget{
		Machine: now.Target.Machine.Key, MachineName: now.Target.Machine.Label, Transport: now.Transport,
		Project: now.Target.Selection.Project, ProjectName: projectName(now), ProjectID: now.Runtime.Status.AliceProject.ID,
	}
	status.TargetConnection, status.TargetURL = new(connectionOf(now)), new(now.Address.URL())
	status.TargetHealth = new(fleet.StandingNow(api.ProjectStatus{StatusResult: now.Runtime}).Limit(now.Health))
	if now.Issue == nil {
		status.TargetTrading = now.Runtime.Status.Trading
	}
	status.ForwardOpen, status.UsualPort = now.Open, now.Address.UsualPort
	if now.Issue != nil {
		status.TargetIssue = &StatusIssue{Code: now.Issue.Code, Message: now.Issue.Message, Hint: now.Issue.Hint}
	}
	return status
}

// connectionOf sums an attachment up in OpenAlice's words.
func connectionOf(attachment *tunnel.Attachment) string {
	switch {
	case attachment.Issue == nil:
		return "healthy"
	case attachment.NeedsRepair():
		return "unavailable"
	default:
		return "reconnecting"
	}
}

func projectName(attachment *tunnel.Attachment) string {
	return cmp.Or(attachment.Runtime.Status.AliceProject.DisplayName, attachment.Target.Selection.Project)
}
