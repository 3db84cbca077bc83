package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"alicectl/testenv/webapi"
)

// mode is a trading mode. A greater one may do more.
type mode int

const (
	lite mode = iota
	readonly
	pro
)

func modeNames() []string { return []string{"lite", "readonly", "pro"} }

func (m mode) String() string { return modeNames()[m] }

// parseMode takes anything else for pro, as OpenAlice does in a home with an account.
func parseMode(name string) mode {
	if index := slices.Index(modeNames(), name); index >= 0 {
		return mode(index)
	}
	return pro
}

// want is what a project's Runtime should be doing.
type want int

const (
	stopped want = iota
	running
	// either holds during a command that changes it, and after one that has failed.
	either
)

// orderSet holds the numbers of orders.
type orderSet map[int]bool

// account is a broker account, and the projects that hold its keys.
type account struct {
	name, id string
	// active is the copy that the user trades on.
	active *replica
	// split says that --original-is-off has been untrue, and the original is not retired yet.
	split bool
}

// expectation is what the commands so far have asked of a project.
type expectation struct {
	want want
	// low and high bound its mode. They differ only while want may be either.
	low, high  mode
	supervised bool
}

// replica is one project, whose home is one copy of an account.
type replica struct {
	account   *account
	machine   *machine
	key, home string
	expectation
	// exists is false until the home has arrived. retired says that it has been seen to be.
	exists, retired bool
	// recorded is the mode that a standby gets by a promotion.
	recorded mode
	// ancestors are the projects that its ledger may have come through.
	ancestors []*replica
	// owed are the acknowledged orders that its ledger must hold.
	owed orderSet

	// generation grows with each copy that is given the right to trade. supersededAt is when a later one first traded.
	generation   int
	supersededAt time.Time
	// tradedAt is when the last order that it acknowledged was sent, and refusal why a later one was not.
	tradedAt time.Time
	refusal  error
	// askedAt makes it due an order, until it has taken one that was sent later.
	askedAt time.Time
	// tornAt is when its ledger was last seen to be cut short.
	tornAt time.Time
}

func (r *replica) String() string { return r.machine.name + "/" + r.key }

func (r *replica) selectors() []string {
	return []string{"--machine", r.machine.name, "--project", r.key}
}

func (r *replica) destination() []string {
	return []string{"--to-machine", r.machine.name, "--to-project", r.key, "--to-home", r.home}
}

func (r *replica) ledgerFile() string { return webapi.LedgerFile(r.home, r.account.id) }

func (r *replica) isStandby() bool { return r.exists && !r.retired && r != r.account.active }

func (r *replica) descendsFrom(other *replica) bool {
	return r == other || slices.Contains(r.ancestors, other)
}

func (r *replica) mayTrade() bool { return r.high == pro && r.want != stopped }

// inherit makes r answer for all that another copy has acknowledged.
func (r *replica) inherit(from *replica) {
	r.ancestors = slices.Concat(r.ancestors, from.ancestors, []*replica{from})
	maps.Copy(r.owed, from.owed)
}

func (r *replica) retire() {
	r.retired, r.want, r.low, r.high = true, stopped, lite, lite
}

// model is what the soak expects, from the commands that it has run and the answers that the client has had.
// The steps change it under mu. The client reads it, and changes its record of orders, under mu too.
type model struct {
	mu       sync.Mutex
	accounts []*account
	replicas []*replica
	// sentTo has the project of each order, by its number.
	sentTo       []*replica
	acknowledged int
	// busy is the account that the step is about, which gets orders faster.
	busy       *account
	keys       int
	violations []violation
}

func (m *model) edit(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

// addReplica expects a home that does not exist yet. No key is used twice, unless a project moves back.
func (m *model) addReplica(a *account, at *machine) *replica {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.keys++
	key := fmt.Sprint(a.name, m.keys)
	r := &replica{account: a, machine: at, key: key, home: filepath.Join(at.homesDir(), key), owed: orderSet{}}
	m.replicas = append(m.replicas, r)
	return r
}

func (m *model) forget(r *replica) {
	m.replicas = slices.DeleteFunc(slices.Clone(m.replicas), func(other *replica) bool { return other == r })
}

func (m *model) replicasOf(a *account, keep func(*replica) bool) []*replica {
	return slices.DeleteFunc(slices.Clone(m.replicas), func(r *replica) bool { return r.account != a || !keep(r) })
}

// order is one that has been sent.
type order struct {
	number  int
	to      *replica
	sentAt  time.Time
	allowed bool
	// excused says that the account was split.
	excused bool
}

const orderFormat = "order %d."

func (o order) message() string { return fmt.Sprintf(orderFormat, o.number) }

func (m *model) newOrder(to *replica) order {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sentTo = append(m.sentTo, to)
	return order{number: len(m.sentTo) - 1, to: to, sentAt: time.Now(), allowed: to.mayTrade(), excused: to.account.split}
}

// noteAnswer checks an order that was acknowledged. What was allowed when it was sent, or is now, may have been so in between.
func (m *model) noteAnswer(o order, refusal error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := o.to
	r.refusal = refusal
	if refusal != nil {
		return
	}
	m.acknowledged++
	r.owed[o.number], r.tradedAt = true, o.sentAt
	if !o.allowed && !r.mayTrade() {
		m.note(checkOrderAllowed, "%s took %q, although it should be in %s at most, or stopped", r, o.message(), r.high)
	}
	if !r.supersededAt.IsZero() && r.supersededAt.Before(o.sentAt) && !o.excused && !r.account.split {
		m.note(checkOneTrader, "%s took %q after a later copy had begun to trade", r, o.message())
	}
	for _, earlier := range m.replicas {
		if earlier.account == r.account && earlier.generation < r.generation && earlier.supersededAt.IsZero() {
			earlier.supersededAt = time.Now()
		}
	}
}

// note keeps a few violations of each check. The caller holds mu.
func (m *model) note(c check, format string, args ...any) {
	const most = 3
	same := slices.DeleteFunc(slices.Clone(m.violations), func(v violation) bool { return v.check != c })
	if len(same) < most {
		m.violations = append(m.violations, violation{c, fmt.Sprintf(format, args...)})
	}
}

func (m *model) fail(c check, format string, args ...any) {
	m.edit(func() { m.note(c, format, args...) })
}
