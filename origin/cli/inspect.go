package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/origin"
)

// inspectWait is how long each Runtime has to answer an inventory.
const inspectWait = 750 * time.Millisecond

func (a *app) inspectCommand() *ffcli.Command {
	return a.define(spec{
		name: "inspect", arguments: "[MACHINE]", summary: "Reach one machine or all, and list what is there",
		details: `Reach one machine, or all at once, and list its platform and projects. One that
cannot be reached is listed with the cause, and the exit status is still 0.`,
		examples: []string{"machine inspect", "machine inspect box --json"},
		flags:    a.flagSet().machine().json(),
		run: func(ctx context.Context, arguments []string) error {
			if len(arguments) > 0 && a.flags.machine != "" {
				return a.usage("the machine is named twice, as an argument and by --machine")
			}
			return a.inspect(ctx, append(arguments, a.flags.machine)[0])
		},
	})
}

func (a *app) inspect(ctx context.Context, selector string) error {
	machines, err := a.origin.Fleet(ctx, selector)
	if err != nil {
		return err
	}
	readings, err := a.survey(ctx, machines, inspectWait, machineRows)
	if err != nil {
		return err
	}
	if !a.flags.json {
		a.table(machineRows(readings))
		if selector != "" && readings[0].Issue == nil {
			a.say("")
			a.table(statusRows(readings))
		}
		a.explainIssues(readings)
		return nil
	}
	var result struct {
		SchemaVersion int             `json:"schemaVersion"`
		GeneratedAt   string          `json:"generatedAt"`
		Machine       *inventoryRow   `json:"machine,omitempty"`
		Machines      []*inventoryRow `json:"machines,omitempty"`
	}
	result.SchemaVersion, result.GeneratedAt = 1, api.Timestamp(time.Now())
	pair, saved := a.savedDefault(ctx)
	if !saved {
		pair = api.Pair{}
	}
	for _, reading := range readings {
		result.Machines = append(result.Machines, a.inventoryRow(reading, pair))
	}
	if selector != "" {
		result.Machine, result.Machines = result.Machines[0], nil
	}
	return emitBare(a, result)
}

func machineRows(readings []origin.Reading) [][]string {
	rows := [][]string{{"MACHINE", "STATE", "TARGET", "HOSTNAME", "PLATFORM", "AGENT", "PROJECTS"}}
	for _, reading := range readings {
		row := []string{reading.Machine.Selector(), connectionText(reading), cmp.Or(reading.Machine.Target, "-")}
		hello, projects := reading.Inventory.Hello, reading.Inventory.Projects
		if len(projects) == 0 {
			rows = append(rows, append(row, ""))
			continue
		}
		running := slices.DeleteFunc(slices.Clone(projects), func(p api.ProjectStatus) bool { return p.Status.Class != api.ClassRunning })
		rows = append(rows, append(row, hello.Hostname, hello.OS+"/"+hello.Arch, hello.Version, fmt.Sprintf("%d of %d running", len(running), len(projects))))
	}
	return rows
}

// inventoryRow is OpenAlice's inventory of one machine, whose readers want every field, if only as null.
type inventoryRow struct {
	Key            string             `json:"key"`
	DisplayName    string             `json:"displayName"`
	Registered     bool               `json:"registered"`
	Connection     origin.Connection  `json:"connection"`
	SSHTarget      *string            `json:"sshTarget"`
	Platform       *string            `json:"platform"`
	Arch           *string            `json:"arch"`
	Hostname       *string            `json:"hostname"`
	CLIVersion     *string            `json:"cliVersion"`
	DefaultProject *string            `json:"defaultProject"`
	Projects       []inventoryProject `json:"projects"`
	Capabilities   struct {
		Inspect          bool `json:"inspect"`
		Lifecycle        bool `json:"lifecycle"`
		OpenTunnel       bool `json:"openTunnel"`
		TransferReceive  bool `json:"transferReceive"`
		CredentialReseal bool `json:"credentialReseal"`
	} `json:"capabilities"`
	Issue   *jsonError `json:"issue"`
	Enabled bool       `json:"enabled"`
}

type inventoryProject struct {
	api.Project
	IsDefault bool `json:"isDefault"`
	Runtime   struct {
		Class         api.Class              `json:"class"`
		State         string                 `json:"state"`
		OwnerSurface  *string                `json:"ownerSurface"`
		UptimeSeconds *int64                 `json:"uptimeSeconds"`
		WebEndpoint   *string                `json:"webEndpoint"`
		Components    api.Components[string] `json:"components"`
	} `json:"runtime"`
	Issue *jsonError `json:"issue,omitempty"`
}

func (a *app) inventoryRow(reading origin.Reading, defaultPair api.Pair) *inventoryRow {
	machine, hello := reading.Machine, reading.Inventory.Hello
	if hello.Arch == "amd64" {
		hello.Arch = "x64" // Node's name
	}
	row := &inventoryRow{
		Key: machine.Key, DisplayName: machine.Label, Registered: true, Enabled: machine.Enabled,
		Connection: reading.Connection, SSHTarget: orNull(machine.Target),
		Platform: orNull(hello.OS), Arch: orNull(hello.Arch), Hostname: orNull(hello.Hostname), CLIVersion: orNull(hello.Version),
		Projects: []inventoryProject{}, Issue: a.describeError(reading.Issue, origin.Target{Machine: machine}),
	}
	row.Capabilities.Inspect = slices.Contains(hello.Capabilities, string(api.MethodInventory))
	row.Capabilities.Lifecycle = slices.Contains(hello.Capabilities, string(api.MethodUp))
	row.Capabilities.OpenTunnel = slices.Contains(hello.Capabilities, string(api.MethodDial))
	row.Capabilities.TransferReceive = slices.Contains(hello.Capabilities, string(api.MethodReceive))
	row.Capabilities.CredentialReseal = row.Capabilities.TransferReceive
	for _, project := range reading.Inventory.Projects {
		listed := inventoryProject{
			Project: project.Project, IsDefault: defaultPair == api.Pair{Machine: machine.Key, Project: project.Project.Key},
			Issue: a.describeError(project.Error, reading.Target(project)),
		}
		status, runtime := project.Status, &listed.Runtime
		runtime.Class, runtime.State = cmp.Or(status.Class, api.ClassAbsent), cmp.Or(status.State, api.Unknown)
		runtime.OwnerSurface, runtime.WebEndpoint = orNull(status.Surface()), orNull(status.Endpoints.Web)
		runtime.UptimeSeconds, runtime.Components = status.UptimeSeconds, status.Components
		if project.Error != nil && project.Project.Available {
			runtime.Class = api.ClassUnhealthy
		}
		if listed.IsDefault {
			row.DefaultProject = &listed.Key
		}
		row.Projects = append(row.Projects, listed)
	}
	return row
}
