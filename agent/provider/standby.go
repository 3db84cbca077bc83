package provider

import (
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/proc"
)

// envStandby marks the environment of a standby's Runtime. After standbyPrefix, it has the mode variable that lite has replaced.
const (
	envStandby    = "ALICECTL_STANDBY"
	standbyPrefix = "was:"
)

// AsStandby forces lite, in a way that WithoutStandby can undo.
func AsStandby(environ proc.Environ) proc.Environ {
	environ = WithoutStandby(environ)
	return environ.With(envStandby, standbyPrefix+environ.Get(api.ModeVariable)).With(api.ModeVariable, string(api.TradingLite))
}

// StartedAsStandby reports whether AsStandby made this environment.
func StartedAsStandby(environ proc.Environ) bool { return environ.Get(envStandby) != "" }

// WithoutStandby is a Runtime's environment as the user gave it. Whatever passes a
// Runtime's variables on must call it, or the forced lite would outlive a promotion.
func WithoutStandby(environ proc.Environ) proc.Environ {
	replaced, marked := strings.CutPrefix(environ.Get(envStandby), standbyPrefix)
	if !marked {
		return environ
	}
	environ = environ.Without(envStandby)
	switch {
	case environ.Get(api.ModeVariable) != string(api.TradingLite): // set anew, as in a terminal of that Runtime
		return environ
	case replaced == "":
		return environ.Without(api.ModeVariable)
	default:
		return environ.With(api.ModeVariable, replaced)
	}
}
