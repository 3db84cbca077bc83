package registry

import (
	"context"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// Resolve works out the launch context. It never reads the Default, which is the
// origin's to apply, and leaves it to CheckHome to see that the home is there.
func (r *Registry) Resolve(ctx context.Context, selection api.Selection, flags api.Overrides) (Launch, error) {
	c, err := r.loadConfig(ctx)
	var s subject
	switch {
	case err == nil:
		s, err = r.choose(c, selection)
	case ctx.Err() == nil:
		s, err = r.chooseWithoutConfig(selection, err)
	}
	if err != nil {
		return Launch{}, err
	}
	settings, err := r.inForce(s.settings, flags)
	if err != nil {
		return Launch{}, err
	}
	launch := newLaunch(s, settings)
	if launch.Home.Value == "" {
		return Launch{}, fault.Errorf(fault.CodeProjectHome, "project %q has no home in %s", s.key.Value, r.ConfigPath()).
			Try(fault.OnProject("config", "set", keyHome, "PATH"))
	}
	if launch.ManagedIdentity, err = r.managedIdentity(launch.AppDir.Value); err != nil {
		return Launch{}, err
	}
	return launch, nil
}

// subject is the project and the home that a selection comes down to.
type subject struct {
	key Value[string]
	// settings are those of config.json, with the chosen home among them.
	settings               layer
	registered, homeStored bool
	broken                 error
}

func (c *config) subject(key Value[string]) subject {
	settings := c.stored(key.Value)
	return subject{key: key, settings: settings, registered: c.has(key.Value), homeStored: settings[keyHome].Value != ""}
}

// storedLaunch is a listed project's launch context by config.json alone.
func (r *Registry) storedLaunch(c *config, key string) Launch {
	s := c.subject(sourced(key, api.LayerDerived, ""))
	return newLaunch(s, merge(r.builtInLayer(), s.settings))
}

func (r *Registry) choose(c *config, selection api.Selection) (subject, error) {
	key, named, err := r.givenKey(selection)
	if err != nil {
		return subject{}, err
	}
	s := c.subject(key)
	home, err := r.givenHome(selection, key.Value == api.DefaultProject && !s.homeStored)
	switch {
	case err != nil:
		return subject{}, err
	case home.Value == "" && !s.registered && named:
		return subject{}, c.unknownProject(key.Value)
	case home.Value == "" && !s.registered:
		return subject{}, fault.Errorf(fault.CodeConfig, "the Default is gone: there is no project %q", key.Value).
			WithHint("choose another Default").
			Try(fault.OnMachine("project", "list"), fault.Command("project", "use", "KEY"))
	case home.Value == "":
		return s, nil
	}
	// In an exact selection OPENALICE_HOME only says where the default project lives.
	keepKey := named || (selection.Exact && home.Layer == api.LayerEnvironment)
	return r.chooseByHome(c, key, keepKey, home), nil
}

// chooseByHome decides which project a home from a flag or variable belongs to.
func (r *Registry) chooseByHome(c *config, key Value[string], keepKey bool, home Value[string]) subject {
	owners := r.projectsAt(c, home.Value)
	var owner string
	var conflict error
	switch {
	case keepKey && slices.Contains(owners, key.Value):
		owner = key.Value
	case len(owners) == 1:
		owner = owners[0]
	case len(owners) > 1:
		conflict = r.overlapError(c, owners[0], owners[1])
	}

	var s subject
	switch {
	case keepKey:
		s = c.subject(key)
	case owner != "":
		s = c.subject(sourced(owner, api.LayerDerived, home.Origin))
	default:
		s = subject{key: sourced(keyFromHome(home.Value), api.LayerDerived, home.Origin), settings: merge(c.defaults)}
		s.settings.put(keyDisplayName, nameFromHome(home.Value), api.LayerDerived, "")
	}
	s.registered, s.homeStored, s.broken = owner == s.key.Value, false, conflict
	if owner != "" {
		// A home keeps its id, and stays retired, by whatever name it is reached.
		listed := r.storedLaunch(c, owner)
		home.Value, s.homeStored = listed.Home.Value, listed.HomeStored
		if listed.Retired.Value {
			s.settings[keyRetired] = c.projects[owner].settings[keyRetired]
		}
	}
	s.settings[keyHome] = home
	return s
}

// chooseWithoutConfig goes on only if the home would be the same whatever config.json said.
func (r *Registry) chooseWithoutConfig(selection api.Selection, broken error) (subject, error) {
	home, err := r.givenHome(selection, false)
	if err != nil {
		return subject{}, err
	}
	if home.Value == "" {
		return subject{}, broken
	}
	// Not even the default project is known: the file may have moved its home.
	s, err := r.choose(&config{}, selection)
	s.broken = broken
	return s, err
}

// givenKey returns the project that was asked for, and whether a flag or variable named it.
func (r *Registry) givenKey(selection api.Selection) (key Value[string], named bool, err error) {
	var candidates []Value[string]
	if !selection.Implied {
		candidates = append(candidates, sourced(selection.Project, api.LayerFlag, "--project"))
	}
	if !selection.Exact {
		for _, name := range []string{"OPENALICE_PROJECT", "OPENALICE_INSTANCE"} {
			candidates = append(candidates, sourced(r.variable(name), api.LayerEnvironment, name))
		}
	}
	switch i := slices.IndexFunc(candidates, func(v Value[string]) bool { return v.Value != "" }); {
	case i >= 0:
		key, named = candidates[i], true
	case selection.Project != "" && selection.Project != api.DefaultProject:
		key = sourced(selection.Project, api.LayerMachine, "the Default")
	default:
		key = sourced(api.DefaultProject, api.LayerDefault, "")
	}
	if _, err := keyText(key.Value); err != nil {
		return key, false, fault.Errorf(fault.CodeProjectName, "the project key %q, set by %s, %w", key.Value, key.Origin, err)
	}
	return key, named, nil
}

// givenHome returns the home from a flag or variable, if any. An exact
// selection heeds the variable only in place of the built-in home.
func (r *Registry) givenHome(selection api.Selection, homeIsBuiltIn bool) (Value[string], error) {
	const variable = "OPENALICE_HOME"
	if selection.Home != "" {
		home, err := r.Path(selection.Home)
		return sourced(home, api.LayerFlag, "--home"), err
	}
	if selection.Exact && !homeIsBuiltIn {
		return Value[string]{}, nil
	}
	home, err := r.pathVariable(variable)
	return sourced(home, api.LayerEnvironment, variable), err
}

func (c *config) unknownProject(key string) error {
	err := fault.Errorf(fault.CodeProjectHome, "there is no project %q", key).Try(fault.OnMachine("project", "list"))
	return didYouMean(err, key, c.keys())
}
