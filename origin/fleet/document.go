package fleet

import (
	"cmp"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe/health"
)

// CommandFormatter formats actions as commands that reach target.
type CommandFormatter func(actions []fault.Action, target origin.Target) []string

// Problem is an error in JSON.
type Problem struct {
	Code        fault.Code `json:"code"`
	Message     string     `json:"message"`
	Hint        string     `json:"hint,omitempty"`
	NextActions []string   `json:"nextActions,omitempty"`
	Log         []string   `json:"log,omitempty"`
}

// Problem describes a failure that concerns target. It is nil for nil.
func (format CommandFormatter) Problem(failure *fault.Error, target origin.Target) *Problem {
	if failure == nil {
		return nil
	}
	return &Problem{
		Code: failure.Code, Message: failure.Message, Hint: failure.Hint, NextActions: format(failure.Next, target), Log: failure.Log,
	}
}

// Document is OpenAlice's inventory, of one machine or of all. Its readers want
// every field that OpenAlice has, if only as null, and overlook those that we add.
type Document struct {
	SchemaVersion int           `json:"schemaVersion"`
	GeneratedAt   string        `json:"generatedAt"`
	Machine       *MachineRow   `json:"machine,omitempty"`
	Machines      []*MachineRow `json:"machines,omitempty"`
	Issue         *Problem      `json:"issue,omitempty"`
}

// MachineRow is one machine of a Document.
type MachineRow struct {
	Key            string       `json:"key"`
	DisplayName    string       `json:"displayName"`
	Registered     bool         `json:"registered"`
	Connection     health.State `json:"connection"`
	SSHTarget      *string      `json:"sshTarget"`
	Platform       *string      `json:"platform"`
	Arch           *string      `json:"arch"`
	Hostname       *string      `json:"hostname"`
	CLIVersion     *string      `json:"cliVersion"`
	DefaultProject *string      `json:"defaultProject"`
	Projects       []ProjectRow `json:"projects"`
	Capabilities   struct {
		Inspect          bool `json:"inspect"`
		Lifecycle        bool `json:"lifecycle"`
		OpenTunnel       bool `json:"openTunnel"`
		TransferReceive  bool `json:"transferReceive"`
		CredentialReseal bool `json:"credentialReseal"`
	} `json:"capabilities"`
	Issue   *Problem     `json:"issue"`
	Enabled bool         `json:"enabled"`
	State   health.State `json:"state"`
	// AnsweredAt is the time of the reading that Projects, or LastSeen, come from.
	AnsweredAt *string `json:"answeredAt"`
	// SameAs is the key of the machine that this is another name for.
	SameAs string `json:"sameAs,omitempty"`
	// LastSeen are the projects of a machine that has stopped answering.
	LastSeen []LastSeenRow `json:"lastSeen,omitempty"`
}

// ProjectRow is one project of a MachineRow.
type ProjectRow struct {
	api.Project
	IsDefault bool `json:"isDefault"`
	Runtime   struct {
		Class          api.Class              `json:"class"`
		State          string                 `json:"state"`
		OwnerSurface   *string                `json:"ownerSurface"`
		UptimeSeconds  *int64                 `json:"uptimeSeconds"`
		WebEndpoint    *string                `json:"webEndpoint"`
		Components     api.Components[string] `json:"components"`
		ProductVersion *string                `json:"productVersion"`
		Provider       *api.ProviderKind      `json:"provider"`
		Detail         string                 `json:"detail,omitempty"`
	} `json:"runtime"`
	Issue   *Problem          `json:"issue,omitempty"`
	State   health.State      `json:"state"`
	Health  *health.Level     `json:"health"`
	Trading *api.Trading      `json:"trading,omitempty"`
	Guard   *api.Guard        `json:"guard,omitempty"`
	Backup  *api.BackupStatus `json:"backup,omitempty"`
	// Hidden says that lists for people leave the project out.
	Hidden bool `json:"hidden,omitempty"`
}

// LastSeenRow is a project of which nothing is known now.
type LastSeenRow struct {
	Key         string        `json:"key"`
	DisplayName string        `json:"displayName"`
	State       health.State  `json:"state"`
	Health      *health.Level `json:"health"`
	LastState   health.State  `json:"lastState"`
	Hidden      bool          `json:"hidden,omitempty"`
}

// Document is the snapshot in JSON.
func (s Snapshot) Document(format CommandFormatter) Document {
	document := Document{SchemaVersion: 1, GeneratedAt: api.Timestamp(time.Now())}
	document.Issue = format.Problem(s.Issue, origin.Target{Machine: origin.Local()})
	for _, machine := range s.Machines {
		document.Machines = append(document.Machines, machine.row(s.Default, format))
	}
	return document
}

func (m Machine) row(defaultPair api.Pair, format CommandFormatter) *MachineRow {
	machine, hello := m.Machine, m.Inventory.Hello
	if hello.Arch == "amd64" {
		hello.Arch = "x64" // Node's name
	}
	row := &MachineRow{
		Key: machine.Key, DisplayName: machine.Label, Registered: true, Enabled: machine.Enabled,
		Connection: m.Connection, State: m.State(), SSHTarget: orNull(machine.Target),
		Platform: orNull(hello.OS), Arch: orNull(hello.Arch), Hostname: orNull(hello.Hostname), CLIVersion: orNull(hello.Version),
		Projects: []ProjectRow{}, Issue: format.Problem(m.Issue, origin.Target{Machine: machine}),
	}
	if m.SameAs != nil {
		row.SameAs = m.SameAs.Key
	}
	if !m.AnsweredAt.IsZero() {
		row.AnsweredAt = new(api.Timestamp(m.AnsweredAt))
	}
	row.Capabilities.Inspect = slices.Contains(hello.Capabilities, string(api.MethodInventory))
	row.Capabilities.Lifecycle = slices.Contains(hello.Capabilities, string(api.MethodUp))
	row.Capabilities.OpenTunnel = slices.Contains(hello.Capabilities, string(api.MethodDial))
	row.Capabilities.TransferReceive = slices.Contains(hello.Capabilities, string(api.MethodReceive))
	row.Capabilities.CredentialReseal = row.Capabilities.TransferReceive
	for _, project := range m.Projects {
		if m.Issue != nil || m.Connection == health.Checking {
			row.LastSeen = append(row.LastSeen, LastSeenRow{
				Key: project.Project.Key, DisplayName: project.Project.DisplayName,
				State: project.State, Health: orNull(m.condition(project).Health), LastState: StateOf(project.ProjectStatus),
				Hidden: !m.Shows(project),
			})
			continue
		}
		listed := project.row()
		listed.Hidden = !m.Shows(project)
		listed.Health = orNull(m.condition(project).Health)
		listed.Issue = format.Problem(StandingIn(m.Reading, project.ProjectStatus).Fault, m.Target(project.ProjectStatus))
		listed.IsDefault = defaultPair == api.Pair{Machine: machine.Key, Project: listed.Key}
		if listed.IsDefault {
			row.DefaultProject = &listed.Key
		}
		row.Projects = append(row.Projects, listed)
	}
	return row
}

func (p Project) row() ProjectRow {
	row := ProjectRow{Project: p.Project, State: p.State, Trading: p.Status.Trading, Guard: p.Status.Guard, Backup: p.Status.Backup}
	status, runtime := p.Status, &row.Runtime
	runtime.Class, runtime.State = cmp.Or(status.Class, api.ClassAbsent), cmp.Or(status.State, api.Unknown)
	runtime.OwnerSurface, runtime.WebEndpoint = orNull(status.Surface()), orNull(status.Endpoints.Web)
	runtime.UptimeSeconds, runtime.Components, runtime.Detail = status.UptimeSeconds, status.Components, status.Detail
	if status.ProductVersion != api.Unknown {
		runtime.ProductVersion = orNull(status.ProductVersion)
	}
	if status.Provider.Kind != api.ProviderUnknown {
		runtime.Provider = orNull(status.Provider.Kind)
	}
	if p.Error != nil && p.Project.Available {
		runtime.Class = api.ClassUnhealthy
	}
	return row
}

func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
