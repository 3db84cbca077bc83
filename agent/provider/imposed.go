package provider

import (
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/proc"
)

// These mark the environment of a Runtime on which we have imposed a mode. After the
// colon, each has the mode variable that was replaced. Before it, a probation's has the imposed mode.
const (
	envStandby    = "ALICECTL_STANDBY"
	envProbation  = "ALICECTL_PROBATION"
	standbyPrefix = "was:"
)

// AsStandby forces lite, in a way that WithoutImposedMode can undo.
func AsStandby(environ proc.Environ) proc.Environ {
	environ = WithoutImposedMode(environ)
	return environ.With(envStandby, standbyPrefix+environ.Get(api.ModeVariable)).With(api.ModeVariable, string(api.TradingLite))
}

// StartedAsStandby reports whether AsStandby made this environment.
func StartedAsStandby(environ proc.Environ) bool { return environ.Get(envStandby) != "" }

// OnProbation forces a mode on a release that is being tried, in a way that WithoutImposedMode can undo.
func OnProbation(environ proc.Environ, mode api.TradingMode) proc.Environ {
	return environ.With(envProbation, string(mode)+":"+environ.Get(api.ModeVariable)).With(api.ModeVariable, string(mode))
}

// IsOnProbation reports whether OnProbation made this environment.
func IsOnProbation(environ proc.Environ) bool { return environ.Get(envProbation) != "" }

// WithoutImposedMode is a Runtime's environment as the user gave it. Whatever passes a Runtime's
// variables on must call it, or the imposed mode would outlive a promotion or a probation.
func WithoutImposedMode(environ proc.Environ) proc.Environ {
	if imposed, replaced, marked := strings.Cut(environ.Get(envProbation), ":"); marked {
		environ = undoMode(environ.Without(envProbation), imposed, replaced)
	}
	if replaced, marked := strings.CutPrefix(environ.Get(envStandby), standbyPrefix); marked {
		environ = undoMode(environ.Without(envStandby), string(api.TradingLite), replaced)
	}
	return environ
}

func undoMode(environ proc.Environ, imposed, replaced string) proc.Environ {
	switch {
	case environ.Get(api.ModeVariable) != imposed: // set anew, as in a terminal of that Runtime
		return environ
	case replaced == "":
		return environ.Without(api.ModeVariable)
	default:
		return environ.With(api.ModeVariable, replaced)
	}
}
