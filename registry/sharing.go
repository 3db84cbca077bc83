package registry

import (
	"cmp"
	"context"

	"alicectl/agent/api"
)

// Sharing describes config.json as the openalice CLI would see it.
type Sharing struct {
	Path string
	// Schema is 0 if there is no file.
	Schema int
	// Ours and Theirs are what alicectl and openalice act on when no project is named. Either is zero if it has no such project.
	Ours, Theirs api.Pair
	// AbandonedLock is the path of a write lock that a killed alicectl left, or "".
	AbandonedLock string
}

// Sharing reads what openalice would find in the Supervisor root. It changes nothing.
func (r *Registry) Sharing(ctx context.Context) (Sharing, error) {
	c, err := r.loadConfig(ctx)
	if err != nil {
		return Sharing{}, err
	}
	sharing := Sharing{Path: r.ConfigPath(), Theirs: c.target.pair, AbandonedLock: r.abandonedLock()}
	if c.source != nil {
		sharing.Schema = c.schema
	}
	if c.schema < newestSchema {
		sharing.Theirs = localPair(cmp.Or(c.defaultProject, api.DefaultProject))
	}
	if ours := r.currentDefault(c); ours.conflict == "" {
		sharing.Ours = cmp.Or(ours.pair, localPair(api.DefaultProject))
	}
	return sharing, nil
}
