package cli

import (
	"context"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/origin/op"
)

func (a *app) tokenCommand() *ffcli.Command {
	var replace bool
	return a.define(spec{
		name: "token", summary: "Print OpenAlice's admin token",
		details: `Print the token that signs in to a project's Web UI. No other command shows it.
OpenAlice keeps only its hash, so it is read from the log of the first start,
and printed only if it has that hash. If that log is gone, --new makes another.`,
		examples: []string{"token", "token box/lab", "token --new"},
		flags: a.flagSet().selectors().yes().operation().json().
			toggle(&replace, "new", "replace the token first; the project is not restarted"),
		run: func(ctx context.Context, _ []string) error {
			return a.onTarget(ctx, func() error { return a.token(ctx, replace) })
		},
	})
}

func (a *app) token(ctx context.Context, replace bool) error {
	if err := a.warnIfUnusedDefault(ctx, "token"); err != nil {
		return err
	}
	describe := a.about
	if replace {
		if _, err := perform(ctx, a, op.ReplaceAdminToken{}); err != nil {
			return err
		}
		describe = a.aboutChange
	}
	token, err := a.origin.AdminToken(ctx, a.target, a.watch)
	if err != nil {
		return err
	}
	if a.flags.json {
		return emit(a, struct {
			api.AdminToken
			about
		}{api.AdminToken{Token: token}, describe(a.target.Selection.Project)})
	}
	a.printf("%s", token)
	return nil
}
