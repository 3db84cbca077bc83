package doctor

import (
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe/health"
)

func guardChecks(guard health.Guard) []api.Check {
	return append([]api.Check{supervision(guard), delivery(guard)}, incidents(guard)...)
}

func supervision(guard health.Guard) api.Check {
	const id = "supervisor.guard"
	guard.Alerts.Failure = "" // the next check has it
	switch {
	case guard.IsLacking():
		return api.Warn.Check(id, "the project is in pro and %s", guard).WithAdvice("", guard.Remedy()...)
	case guard.WouldTell():
		return api.Pass.Check(id, "a supervisor guards the project")
	default:
		return api.Pass.Check(id, "the project is %s", guard).WithDetail("this becomes a warning while it runs in pro")
	}
}

func delivery(guard health.Guard) api.Check {
	const id = "alerts.delivery"
	switch reach := guard.Alerts; {
	case reach.Failure != "":
		return api.Warn.Check(id, "alerts cannot be delivered (messages waiting: %d)", reach.Waiting).WithDetail(reach.Failure).
			WithAdvice("", fault.OnMachine("alerts", "test"))
	case len(guard.Recipients()) == 0:
		return api.Pass.Check(id, "the machine has no alert destination that could fail")
	default:
		return api.Pass.Check(id, "no delivery is failing to %s", strings.Join(guard.Recipients(), ", "))
	}
}

// incidents has a check for each open incident, or one that says that there is none.
func incidents(guard health.Guard) (checks []api.Check) {
	for _, incident := range guard.Incidents {
		verdict := api.Warn
		if health.AffectsTrading(incident) {
			verdict = api.Fail
		}
		check := verdict.Check("incident."+string(incident.Kind), "%s", health.IncidentText(incident, time.UTC))
		checks = append(checks, check.WithAdvice("", incident.Next...))
	}
	if len(checks) == 0 {
		return []api.Check{api.Pass.Check("incident.none", "no incident is open")}
	}
	return checks
}
