package probe

// unreachableAfter is how many checks in a row must fail before a blip is taken for an outage.
const unreachableAfter = 3

// Health is what the latest checks of a Runtime add up to.
type Health string

// The states of health.
const (
	// Unchecked is the health of what has not been checked, or is not meant to be serving.
	Unchecked   Health = ""
	Healthy     Health = "healthy"
	Degraded    Health = "degraded"
	Unreachable Health = "unreachable"
)

// Tally turns the results of checks into a Health. The zero value is Unchecked.
type Tally struct {
	checked  bool
	failures int
}

// After is the tally with one more result.
func (t Tally) After(passed bool) Tally {
	if passed {
		return Tally{checked: true}
	}
	return Tally{checked: true, failures: min(t.failures+1, unreachableAfter)}
}

// Health is degraded after one failure, unreachable after three in a row, and healthy after one success.
func (t Tally) Health() Health {
	switch {
	case !t.checked:
		return Unchecked
	case t.failures == 0:
		return Healthy
	case t.failures < unreachableAfter:
		return Degraded
	default:
		return Unreachable
	}
}
