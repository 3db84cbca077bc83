package cli

import (
	"context"
	"runtime"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
)

func (a *app) versionCommand() *ffcli.Command {
	return a.define(spec{
		name: "version", summary: "Print the version, or that of the agent on --machine",
		flags: a.flagSet().machine().json(),
		run:   func(ctx context.Context, _ []string) error { return a.version(ctx) },
	})
}

func (a *app) version(ctx context.Context) error {
	hello := api.Hello{Version: a.Build.Version, Identity: a.Build.Identity, Protocol: api.Version, OS: runtime.GOOS, Arch: runtime.GOARCH}
	machine, err := a.resolveMachine(ctx)
	if err != nil {
		return err
	}
	if !machine.IsLocal() {
		contact, err := a.origin.Greet(ctx, machine, a.watch)
		if err != nil {
			return err
		}
		hello = contact.Hello
	}
	if !a.flags.json {
		a.printf("%s", hello.Version)
		return nil
	}
	// The two nulls are OpenAlice's fields about its installer, which does not install this program.
	return emitBare(a, struct {
		Version         string    `json:"version"`
		InstallSource   *api.None `json:"installSource"`
		ContentIdentity *string   `json:"contentIdentity"`
		ManagedRuntime  *api.None `json:"managedRuntime"`
		AgentProtocol   int       `json:"agentProtocol"`
		Platform        string    `json:"platform"`
	}{
		Version: hello.Version, ContentIdentity: orNull(hello.Identity),
		AgentProtocol: hello.Protocol, Platform: hello.OS + "/" + hello.Arch,
	})
}
