package registry

import (
	"context"
	"strings"
	"unicode"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// Claim says whether a transferred or restored project can be registered.
type Claim struct {
	// Home is absolute, with links resolved.
	Home string
	// Registered says that this key has this home already.
	Registered bool
	Obstacles  []*fault.Error
}

// CheckDestination says what is in the way of registering a destination. It looks at no file in the home.
func (r *Registry) CheckDestination(ctx context.Context, to api.Destination) (Claim, error) {
	c, err := r.loadConfig(ctx)
	if err != nil {
		return Claim{}, err
	}
	return r.claim(c, to)
}

func (r *Registry) claim(c *config, to api.Destination) (Claim, error) {
	if _, err := keyText(to.Key); err != nil {
		return Claim{}, fault.Errorf(fault.CodeUsage, "the project key %q %w", to.Key, err)
	}
	if _, err := r.checkName(to.DisplayName); to.DisplayName != "" && err != nil {
		return Claim{}, err
	}
	home, err := r.Path(to.Home)
	if err != nil || strings.ContainsFunc(home, unicode.IsControl) {
		return Claim{}, fault.Errorf(fault.CodeUsage, "%q is not an absolute path without control characters", to.Home)
	}
	claim := Claim{Home: realPath(home)}
	if c.has(to.Key) || to.Key == api.DefaultProject {
		claim.Registered = realPath(r.homeOf(c, to.Key).Value) == claim.Home
		if to.Key == api.DefaultProject && !claim.Registered { // a project may move back there
			return Claim{}, fault.Errorf(fault.CodeUsage, "the project key %q is reserved", to.Key).WithHint("choose another --to-project")
		}
		claim.Obstacles = append(claim.Obstacles,
			fault.Errorf(api.CodeDestProject, "the destination already has a project %q", to.Key).WithHint("choose another --to-project"))
	}
	err = r.checkSeparate(c, to.Key, claim.Home)
	if err == nil && lineageOf(r.root).within(lineageOf(claim.Home)) {
		err = fault.Errorf(fault.CodeConfig, "%s cannot be a home: it holds the Supervisor root %s", claim.Home, r.root)
	}
	if err != nil {
		overlap := fault.AsError(err)
		overlap.Code = api.CodeDestHome
		claim.Obstacles = append(claim.Obstacles, overlap)
	}
	return claim, nil
}

func (r *Registry) checkName(name string) (settingChange, error) {
	return r.checkChange(api.SettingChange{Key: keyDisplayName, Value: &name})
}

// CheckSettings fails if RegisterDestination would refuse one of the settings.
func (r *Registry) CheckSettings(settings []api.SettingValue) error {
	_, err := r.checkSettings(settings)
	return err
}

func (r *Registry) checkSettings(settings []api.SettingValue) (changes []settingChange, err error) {
	for _, setting := range settings {
		change, err := r.checkChange(api.SettingChange{Key: setting.Key, Value: &setting.Value})
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// RegisterDestination registers a home that publish puts in place, under the write
// lock and only once the key and the place are known to be free. Doing it again changes nothing.
// The settings are saved in the same write. If publish has replaced the project's retired home, the retirement ends with it.
func (r *Registry) RegisterDestination(
	ctx context.Context, to api.Destination, settings []api.SettingValue, publish func() (replaced bool, err error),
) (api.Project, error) {
	changes, err := r.checkSettings(settings)
	if err != nil {
		return api.Project{}, err
	}
	name := nameFromKey(to.Key)
	if given, err := r.checkName(to.DisplayName); err == nil {
		name = given.text
	}
	to.DisplayName = ""
	var after *config
	err = r.updateConfig(ctx, func(c *config) error {
		claim, err := r.claim(c, to)
		if err != nil {
			return err
		}
		if !claim.Registered && len(claim.Obstacles) > 0 {
			return claim.Obstacles[0]
		}
		replaced, err := publish()
		if err != nil || (claim.Registered && !replaced) {
			after = c
			return err
		}
		product, err := ReadProduct(claim.Home)
		if err != nil {
			return err
		}
		if claim.Registered {
			c.entry(to.Key).Remove(ourSection, keyRetired)
			c.entry(to.Key).SetText(keyDisplayName, name)
		} else {
			c.register(to.Key, name, claim.Home, product)
		}
		for _, change := range changes {
			change.write(c.entry(to.Key), change.text)
		}
		after, err = r.edited(c)
		return err
	})
	if err != nil {
		return api.Project{}, err
	}
	return r.describe(after, to.Key), nil
}
