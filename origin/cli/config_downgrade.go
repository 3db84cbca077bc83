package cli

import (
	"context"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/origin/op"
)

func (a *app) configDowngradeCommand() *ffcli.Command {
	schema := 2
	return a.define(spec{
		name: "downgrade", summary: "Move config.json back to a schema that openalice reads",
		details: `Move the config.json of this machine, or of --machine, back to schema 2, which
openalice 0.94.0 reads. Every project, every setting and the Default stay as they
are, and nothing is started or stopped. For openalice 0.89, use --schema 1.`,
		examples: []string{"config downgrade", "config downgrade --machine box"},
		flags:    a.flagSet().machine().operation().json().number(&schema, "schema", 2, "the schema's `NUMBER`, 1 or 2 (default 2)"),
		run:      func(ctx context.Context, _ []string) error { return a.downgradeConfig(ctx, schema) },
	})
}

func (a *app) downgradeConfig(ctx context.Context, schema int) error {
	machine, err := a.resolveMachine(ctx)
	if err != nil {
		return err
	}
	result, err := perform(ctx, a, op.DowngradeConfig{Schema: schema})
	switch {
	case err != nil:
		return err
	case a.flags.json:
		return emit(a, struct {
			api.Downgraded
			about
		}{result, a.aboutChange("")})
	case result.From == result.To:
		a.printf("Nothing to do: the configuration of %s is not newer than schema %d.", machine.Name(), schema)
	default:
		a.printf("Moved %s on %s from schema %d to %d.", result.File, machine.Name(), result.From, result.To)
	}
	return nil
}
