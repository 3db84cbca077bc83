package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/agent/home/statefile"
	"alicectl/probe/health"
)

// EndLogins signs every browser out of OpenAlice's Web UI. A login that is used would otherwise never expire.
func (r *Runtime) EndLogins(ctx context.Context) error {
	seen := r.awaitSteady(ctx)
	alice, answers := r.alice(seen)
	path := cmp.Or(r.environOf(seen).Get("OPENALICE_SESSIONS_FILE"), r.home.Config("sessions.json"))
	var logins struct {
		Sessions []struct {
			ID string `json:"sid"`
		} `json:"sessions"`
	}
	err := statefile.ReadJSON(path, home.MaxConfigSize, &logins)
	switch {
	case err != nil || len(logins.Sessions) == 0:
		return err
	case seen.Status.Class == api.ClassAbsent || !r.canTrade(seen.Status.Provider.Kind):
		return os.Remove(path)
	case !answers:
		return fmt.Errorf("the Runtime is %s", health.State(seen.Status.Class).Word())
	}
	ctx, cancel := context.WithTimeout(ctx, confirmLimit)
	defer cancel()
	for _, login := range logins.Sessions {
		if err := alice.SignOut(ctx, login.ID); err != nil {
			return err
		}
	}
	return nil
}
