package origin

import (
	"fmt"
	"slices"
	"strings"

	"alicectl/agent/api"
)

// envWarning is about variables, since one may be all that keeps the source from trading.
func envWarning(names []string) string {
	return fmt.Sprintf("these env settings or variables of the source do not travel, and one may be what limits its trading: %s; "+
		"give the copy each that it needs with config set env.NAME before you start it", strings.Join(names, ", "))
}

// transferWarnings are what must be seen to before the copy is started.
func transferWarnings(survey api.HomeScan) (warnings []string) {
	if len(survey.EnvLeftBehind) > 0 {
		warnings = append(warnings, envWarning(survey.EnvLeftBehind))
	}
	if len(survey.ForeignServices) > 0 && survey.Credentials.Broker.Count > 0 {
		warnings = append(warnings, fmt.Sprintf("a service that is not alicectl's may start the source even if it is retired, and then both copies trade: %s; "+
			"stop and disable it before you start the copy", strings.Join(survey.ForeignServices, ", ")))
	}
	return append(warnings, WithoutKeys(survey.Contents)...)
}

// setWarnings replaces the plan's warnings, which are the last of its notes.
func (p *TransferPlan) setWarnings(warnings []string) {
	p.Notes = append(slices.Clip(p.Notes[:len(p.Notes)-len(p.warnings)]), warnings...)
	p.warnings = warnings
}
