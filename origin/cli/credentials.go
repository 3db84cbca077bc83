package cli

import (
	"context"
	"strings"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/op"
)

func (a *app) copyCredentialsCommand() *ffcli.Command {
	var from, to string
	return a.define(spec{
		name: "copy-ai-creds", summary: "Copy one project's AI credentials to another",
		details: `Add the AI credentials of one project to those of another, which must be stopped.
Each is KEY or MACHINE/KEY. A credential that is already there is skipped, and
none is overwritten. Broker accounts and other keys are not copied.`,
		examples: []string{"project copy-ai-creds --from default --to lab", "project copy-ai-creds --from default --to box/lab --yes"},
		flags: a.flagSet().machine().yes().operation().json().
			text(&from, "from", "the `TARGET` whose credentials are read").
			text(&to, "to", "the `TARGET` that they are added to"),
		run: func(ctx context.Context, _ []string) error { return a.copyCredentials(ctx, from, to) },
	})
}

func (a *app) copyCredentials(ctx context.Context, fromName, toName string) error {
	from, err := a.copyEnd(ctx, fromName, "Copy from")
	if err != nil {
		return err
	}
	to, err := a.copyEnd(ctx, toName, "Copy to")
	if err != nil {
		return err
	}
	a.target = from // a suggested command is for the end that failed
	plan, err := a.origin.PlanCredentialCopy(ctx, from, to, a.watch)
	if err != nil {
		return err
	}
	a.target = to
	merged, err := perform(ctx, a, op.CopyCredentials{From: from, Copy: plan})
	switch {
	case err != nil:
		return err
	case a.flags.json:
		return emit(a, struct {
			api.VaultMerged
			Source jsonTarget `json:"source"`
			about
		}{merged, targetJSON(from), a.aboutChange(to.Selection.Project)})
	case plan.Count() == 0:
		a.printf("%s has no AI credentials to copy.", from.Name())
	default:
		a.printf("AI credentials of %s to %s: %d added, %d already there.",
			from.Name(), to.Name(), len(merged.Added), len(merged.Skipped))
		for _, renamed := range merged.Renamed {
			a.printf("%s is called %s there, since its name was taken.", renamed.From, renamed.To)
		}
	}
	return nil
}

// copyEnd resolves one end of the copy, and asks for it if its flag was left out.
func (a *app) copyEnd(ctx context.Context, name, question string) (origin.Target, error) {
	if name == "" && (a.flags.yes || !a.interactive()) {
		return origin.Target{}, a.usage("%s needs --from and --to", a.command)
	}
	for name == "" {
		answer, err := terminal{a.console}.Ask(ctx, question+" (KEY or MACHINE/KEY): ", true)
		if err != nil {
			return origin.Target{}, err
		}
		name = strings.TrimSpace(answer)
	}
	return a.resolveArgument(ctx, name)
}
