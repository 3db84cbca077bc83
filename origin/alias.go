package origin

import (
	"context"
	"slices"
	"sync"
	"time"

	"alicectl/agent/api"
)

// aliasLimit bounds the search for a new machine's other names, which a dead host must not hold up for long.
const aliasLimit = 5 * time.Second

// MarkAliases sets SameAs and SameHomeAs in the readings, and the Clashes that follow. Of those
// that share an account, the first that answers stands for the machine, or else the first.
func MarkAliases(readings []Reading) {
	chosen := map[string]int{}
	for i, reading := range readings {
		first, found := chosen[reading.Account]
		if !found || (readings[first].Issue != nil && reading.Issue == nil) {
			chosen[reading.Account] = i
		}
	}
	homes := map[string]Target{}
	for i := range readings {
		reading := &readings[i]
		reading.SameAs, reading.SameHomeAs = nil, map[string]Target{}
		if first := chosen[reading.Account]; reading.Account != "" && first != i {
			reading.SameAs = new(readings[first].Machine)
			continue
		}
		for _, project := range reading.Shown() {
			id := project.Project.HomeID
			if earlier, found := homes[id]; found {
				reading.SameHomeAs[project.Project.Key] = earlier
			} else if id != "" {
				homes[id] = reading.Target(project)
			}
		}
	}
	markClashes(readings)
	markUnretired(readings)
}

// identify is what a machine's agent says of itself. It is zero, and so matches no other machine, if there is no answer.
func (o *Origin) identify(ctx context.Context, machine Machine) api.Hello {
	hello, _ := Ask(ctx, o, machine, api.MethodHello, api.None{}, 0, nil)
	return hello
}

// projectIDs gives each project an id that is the same under every name of its machine and its home.
func (o *Origin) projectIDs(ctx context.Context, machine Machine, projects []api.Project) []string {
	account := sync.OnceValue(func() string { return o.identify(ctx, machine).Account })
	ids := make([]string, len(projects))
	for i, project := range projects {
		ids[i] = project.HomeID
		if ids[i] == "" && account() != "" {
			ids[i] = account() + "/" + project.Key
		}
	}
	return ids
}

// isRepeat reports whether ids[i] is known, and also stands earlier in ids.
func isRepeat(ids []string, i int) bool { return ids[i] != "" && slices.Contains(ids[:i], ids[i]) }

// findAlias is this computer or the first registered machine that is the given account, or nil.
// It uploads nothing and asks nothing, so a machine that needs either is not recognised.
func (o *Origin) findAlias(ctx context.Context, account string) *Machine {
	machines, err := o.Fleet(ctx, "")
	if err != nil {
		return nil
	}
	return o.findAliasAmong(ctx, machines, account)
}

func (o *Origin) findAliasAmong(ctx context.Context, machines []Machine, account string) *Machine {
	if account == "" {
		return nil
	}
	machines = enabled(machines)
	ctx, cancel := context.WithTimeout(ctx, aliasLimit)
	defer cancel()
	accounts := make([]string, len(machines))
	o.each(ctx, machines, 0, func(ctx context.Context, i int) {
		machine := machines[i].WithoutUpload()
		accounts[i] = o.identify(ctx, machine).Account
		if !machine.IsLocal() {
			o.Release(machine)
		}
	})
	if i := slices.Index(accounts, account); i >= 0 {
		return &machines[i]
	}
	return nil
}

// CompareHosts reports whether two machines are one host, and whether they are also one account on it.
func (o *Origin) CompareHosts(ctx context.Context, a, b Machine) (sameHost, sameAccount bool) {
	if a.Key == b.Key {
		return true, true
	}
	var hellos [2]api.Hello
	machines := []Machine{a, b}
	o.each(ctx, machines, 0, func(ctx context.Context, i int) { hellos[i] = o.identify(ctx, machines[i]) })
	sameHost = hellos[0].Host != "" && hellos[0].Host == hellos[1].Host
	return sameHost, sameHost && hellos[0].Account == hellos[1].Account
}

// IsSameAccount reports whether the registered machine with this key is machine, under any name.
func (o *Origin) IsSameAccount(ctx context.Context, machine Machine, key string) bool {
	other, err := o.MachineByKey(ctx, key)
	if err != nil {
		return false
	}
	_, same := o.CompareHosts(ctx, machine, other.InBackground())
	return same
}

// IsProject reports whether pair is the project with this key on machine, under any of the machine's names.
func (o *Origin) IsProject(ctx context.Context, pair api.Pair, machine Machine, key string) bool {
	return pair.Project == key && o.IsSameAccount(ctx, machine, pair.Machine)
}
