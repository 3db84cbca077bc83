package registry

import (
	"cmp"
	"context"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// ChangeChecks may refuse a change of settings. The write lock is held while
// they run, so they may read the registry but not change it.
type ChangeChecks struct {
	// Idle is given the present launch context of every project that would get another home or port.
	Idle func(Launch) error
	// Outcome, if set, is given every project's stored launch context, as it is and as it would be.
	Outcome func(before, after []Launch) error
}

// ChangeSetting sets or removes one setting, and returns those then in force.
func (r *Registry) ChangeSetting(ctx context.Context, request api.SettingChange, checks ChangeChecks) (api.Settings, error) {
	change, err := r.checkChange(request)
	if err != nil {
		return api.Settings{}, err
	}
	var result view
	err = r.updateConfig(ctx, func(c *config) (err error) {
		result, err = r.applyChange(c, change, checks)
		return err
	})
	if err != nil {
		return api.Settings{}, err
	}
	return r.present(result), nil
}

// settingChange is a request whose key and value have been checked.
type settingChange struct {
	setting
	scope api.SettingsScope
	unset bool
	text  string
}

func (r *Registry) checkChange(request api.SettingChange) (settingChange, error) {
	s, err := r.findSetting(request.Key)
	if err != nil {
		return settingChange{}, err
	}
	if s.perProject && request.Defaults {
		return settingChange{}, fault.Errorf(fault.CodeUsage, "%s cannot be set with --defaults; give --project instead", s.key)
	}
	change := settingChange{setting: s, scope: request.SettingsScope, unset: request.Value == nil}
	if change.unset {
		return change, nil
	}
	check := s.check
	if s.key == keyDisplayName {
		check = newText(check)
	}
	if name, isVariable := strings.CutPrefix(s.key, envPrefix); isVariable && api.IsModeVariable(name) {
		check = modeVariable(name) // only here, so that a file with a misspelt one can still be read and mended
	}
	if change.text, err = check(*request.Value); err != nil {
		return settingChange{}, fault.Errorf(fault.CodeUsage, "%s %w", s.key, err)
	}
	if s.key == keyHome {
		change.text = realPath(change.text)
	}
	return change, nil
}

// applyChange edits the tree first, and then judges the change by its outcome.
func (r *Registry) applyChange(c *config, change settingChange, checks ChangeChecks) (view, error) {
	selected, err := r.view(c, change.scope)
	if err != nil {
		return view{}, err
	}
	if err := change.edit(c, selected.subject); err != nil {
		return view{}, err
	}
	after, err := r.edited(c)
	if err != nil {
		return view{}, err
	}
	result, err := r.view(after, change.scope)
	if err != nil {
		return view{}, err
	}
	if winner := result.inForce[change.key]; !change.unset && (winner.Layer == api.LayerEnvironment || winner.Layer == api.LayerFlag) {
		return view{}, fault.Errorf(fault.CodeConfig, "%s is set by %s, which would override a saved value", change.key, winner.Origin).
			WithHint("try again without %s", winner.Origin)
	}
	for _, launch := range r.movedLaunches(c, after, selected) {
		if err := checks.Idle(launch); err != nil {
			return view{}, err
		}
	}
	if checks.Outcome != nil && !change.unset {
		if err := checks.Outcome(r.storedLaunches(c), r.storedLaunches(after)); err != nil {
			return view{}, err
		}
	}
	if change.key != keyHome {
		return result, nil
	}
	key := cmp.Or(selected.subject.key.Value, api.DefaultProject)
	if change.unset {
		return result, r.checkSeparate(after, key, r.homeOf(after, key).Value)
	}
	return result, r.claimHome(after, key, change.text, after.projects[key].product, false)
}

func (change settingChange) edit(c *config, selected subject) error {
	key := selected.key.Value
	switch {
	case change.scope.Defaults && change.unset:
		c.root.Remove(append([]string{fieldDefaults}, change.location()...)...)
	case change.scope.Defaults:
		change.write(c.root.Object(fieldDefaults), change.text)
	case !c.has(key):
		home := selected.settings[keyHome].Value
		return fault.Errorf(fault.CodeConfig, "no registered project is selected, so there is nowhere to save settings for %s", home).
			Try(fault.OnMachine("project", "list"), fault.OnMachine("project", "create", "--home", home))
	case change.unset && change.key == keyHome && key != api.DefaultProject:
		return fault.Errorf(fault.CodeConfig, "cannot unset the home of project %q", key).
			WithHint("set another home, or unregister the project").Try(fault.OnMachine("project", "remove", key))
	case change.unset:
		c.entry(key).Remove(change.location()...)
	default:
		change.write(c.entry(key), change.text)
	}
	return nil
}

// movedLaunches lists, as they are now, the launches that would get another home or port.
func (r *Registry) movedLaunches(before, after *config, selected view) []Launch {
	var launches []Launch
	for _, key := range before.keys() {
		now, then := r.storedLaunch(before, key), r.storedLaunch(after, key)
		if now.Home.Value == then.Home.Value && pinnedPort(now) == pinnedPort(then) {
			continue
		}
		if now.Home.Value != "" {
			launches = append(launches, now)
		}
		if s := selected.subject; s.key.Value == key && !s.registered {
			launches = append(launches, newLaunch(s, selected.inForce)) // the same project, sent to another home
		}
	}
	return launches
}

// pinnedPort is 0 if the port is automatic.
func pinnedPort(l Launch) int {
	if l.Port.Layer == api.LayerDefault {
		return 0
	}
	return l.Port.Value
}

// RetiredValue checks a change of the retired setting, and reports whether it retires the project.
func (r *Registry) RetiredValue(request api.SettingChange) (bool, error) {
	change, err := r.checkChange(request)
	return change.text == "true", err
}
