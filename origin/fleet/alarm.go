package fleet

import "alicectl/probe/health"

// Alarm says in a few words why a project may be costing money now, or is "". It is for a surface that is showing something else.
func (s Standing) Alarm() string {
	switch {
	case s.Trading.Clash, s.Trading.AtRisk, s.State == health.Running && !s.Trading.IsFine():
		return "trading " + s.Trading.Word()
	case s.State == health.Crashed, s.State == health.Unhealthy, s.State == health.Error:
		return s.State.Word()
	case len(s.Guard.Incidents) > 0:
		return s.Guard.Word()
	case s.State == health.Unknown && s.HasRuntime:
		return "no answer"
	default:
		return ""
	}
}
