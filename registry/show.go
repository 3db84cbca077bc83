package registry

import (
	"context"
	"maps"
	"slices"
	"strings"

	"alicectl/agent/api"
)

// Settings lists every value in force in a scope, with its source. A port that
// nothing pins reads "automatic", and the value of a secret is left out.
func (r *Registry) Settings(ctx context.Context, scope api.SettingsScope) (api.Settings, error) {
	c, err := r.loadConfig(ctx)
	if err != nil {
		return api.Settings{}, err
	}
	v, err := r.view(c, scope)
	if err != nil {
		return api.Settings{}, err
	}
	return r.present(v), nil
}

// view is the settings in force in one scope. That of the machine's defaults has no key.
type view struct {
	subject subject
	inForce layer
}

func (r *Registry) view(c *config, scope api.SettingsScope) (v view, err error) {
	choose := r.choose
	if scope.Defaults {
		choose = r.chooseDefaults
	}
	if v.subject, err = choose(c, scope.Selection); err != nil {
		return view{}, err
	}
	v.inForce, err = r.inForce(v.subject.settings, scope.Overrides)
	return v, err
}

func (r *Registry) chooseDefaults(c *config, selection api.Selection) (subject, error) {
	s := subject{settings: merge(c.defaults)}
	home, err := r.givenHome(selection, c.defaults[keyHome].Value == "")
	if home.Value != "" {
		s.settings[keyHome] = home
	}
	return s, err
}

func (r *Registry) present(v view) api.Settings {
	shown := api.Settings{File: r.ConfigPath(), Project: v.subject.key.Value}
	for _, s := range r.settings() {
		if s.perProject && shown.Project == "" {
			continue
		}
		value := v.inForce[s.key]
		if s.key == keyPort && value.Layer == api.LayerDefault {
			value.Value = "automatic"
		}
		shown.Values = append(shown.Values, api.Setting{Key: s.key, Value: value.Value, Source: value.Source})
	}
	for _, key := range slices.Sorted(maps.Keys(v.inForce)) {
		if !strings.HasPrefix(key, envPrefix) {
			continue
		}
		variable := api.Setting{Key: key, Source: v.inForce[key].Source}
		if !variable.IsSecret() {
			variable.Value = v.inForce[key].Value
		}
		shown.Values = append(shown.Values, variable)
	}
	return shown
}
