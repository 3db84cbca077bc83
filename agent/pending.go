package agent

import (
	"context"
	"slices"

	"alicectl/agent/api"
)

// markPending marks the settings with these keys. A variable that was removed gets a row again, since it is still in force.
func markPending(settings *api.Settings, keys []string) {
	for _, key := range keys {
		index := slices.IndexFunc(settings.Values, func(s api.Setting) bool { return s.Key == key })
		if index < 0 {
			index = len(settings.Values)
			settings.Values = append(settings.Values, api.Setting{Key: key, Source: api.Source{Layer: api.LayerDefault}})
		}
		settings.Values[index].Pending = true
	}
}

// pendingIn lists the running projects that get a setting only when they restart. project is "" for a machine's default.
func (a *Agent) pendingIn(ctx context.Context, project, key string) (waiting []string) {
	projects, _ := a.registry.Projects(ctx) // the change has just read them
	for _, candidate := range projects {
		if project != "" && candidate.Key != project {
			continue
		}
		runtime, err := a.runtime(ctx, candidate.Selection(), api.Overrides{}, nil)
		if err == nil && slices.Contains(runtime.PendingSettings(), key) {
			waiting = append(waiting, candidate.Key)
		}
	}
	return waiting
}
