package cli

import (
	"context"

	"alicectl/origin"
)

// checkMiss names the machine's other projects, if the command lands on an unused default project only because none was named.
func (a *app) checkMiss(ctx context.Context, verb origin.Verb) error {
	miss, err := a.origin.FindMiss(ctx, a.target, a.watch)
	a.warnOfMiss(miss, verb)
	return err
}

func (a *app) warnOfMiss(miss *origin.Miss, verb origin.Verb) {
	if miss != nil {
		a.warn(a.describeError(miss.Warning(verb), a.target).warning)
	}
}
