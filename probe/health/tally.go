package health

// unreachableAfter is how many checks in a row must fail before a blip is taken for an outage.
const unreachableAfter = 3

// Level is what the latest checks of a Runtime add up to.
type Level string

// The levels of health.
const (
	// Unchecked is the health of what has not been checked, or is not meant to be serving.
	Unchecked   Level = ""
	Healthy     Level = "healthy"
	Degraded    Level = "degraded"
	Unreachable Level = "unreachable"
)

// Tally turns the results of checks into a Level. The zero value is Unchecked.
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

// Level is degraded after one failure, unreachable after three in a row, and healthy after one success.
func (t Tally) Level() Level {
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

// Tone is the colour of the level.
func (l Level) Tone() Tone {
	switch l {
	case Healthy:
		return ToneGood
	case Degraded:
		return ToneWarn
	case Unreachable:
		return ToneBad
	default:
		return ToneDim
	}
}
