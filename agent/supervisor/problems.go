package supervisor

import (
	"fmt"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/events"
	"alicectl/agent/home"
	"alicectl/agent/lifecycle"
)

// namedIssues is how many failing Issues a message names.
const namedIssues = 5

// problem is a fault in the words of a message. It holds no line of a log, since that may quote a prompt or an order.
type problem struct {
	kind       api.IncidentKind
	text, done string
	next       []fault.Action
	// subjects are what the fault is about. A new one is news, even in an incident that is open.
	subjects []string
}

// after adds what was done about the problem.
func (p problem) after(done string) problem {
	p.done = done
	return p
}

func lookActions() []fault.Action {
	return []fault.Action{fault.OnProject("status"), fault.OnProject("history", "--since", "1h")}
}

func logActions() []fault.Action {
	return []fault.Action{fault.OnProject("logs", "--level", "warn"), fault.OnProject("doctor")}
}

func inText(delay time.Duration) string {
	if delay < time.Second {
		return ""
	}
	return " in " + delay.Round(time.Second).String()
}

const droppedOrders = "any staged orders are lost, and an order that was being sent may have reached the broker unrecorded: check there"

// restartCost follows the words for a restart.
func restartCost(found finding) string {
	if found.part == "the Connector" {
		return ""
	}
	return "; " + droppedOrders
}

func endProblem(state events.State) problem {
	if state.Crash == nil {
		return problem{kind: api.IncidentCrash, text: "the Runtime ended: " + state.Shutdown.Cause, next: append(lookActions(), fault.OnProject("down"))}
	}
	p := crashProblem(*state.Crash)
	if !state.CannotTrade && state.Mode != api.TradingLite {
		p.text += "; " + droppedOrders
	}
	return p
}

func crashProblem(crash api.RunEnd) problem {
	return problem{kind: api.IncidentCrash, text: "the Runtime crashed: " + crash.Cause, next: lookActions()}
}

func failedStartProblem(cause error) problem {
	return problem{kind: api.IncidentCrash, text: "the Runtime could not be started: " + cause.Error(), next: logActions()}
}

func givenUpProblem(cause error) problem {
	return problem{
		kind: api.IncidentCrashLoop, text: "the Runtime cannot be started as it is configured: " + cause.Error(), subjects: []string{"given up"},
		done: "the supervisor has stopped trying", next: []fault.Action{fault.OnProject("doctor"), fault.OnProject("up")},
	}
}

func crashLoopProblem(part string, restarts budget, cause string) problem {
	return problem{
		kind: api.IncidentCrashLoop, text: fmt.Sprintf("%s keeps failing, after %d restarts: %s", part, restarts.spent, cause), subjects: []string{part},
		done: fmt.Sprintf("the supervisor now tries only every %d minutes", slowRetry/time.Minute), next: append(logActions(), fault.OnProject("restart")),
	}
}

func connectorLoopProblem(restarts budget, cause string) problem {
	p := crashLoopProblem("the Connector", restarts, cause)
	p.kind = api.IncidentConnector
	return p
}

func rebootProblem() problem {
	return problem{kind: api.IncidentReboot, text: "the machine has rebooted", done: "the supervisor starts the project again", next: lookActions()}
}

func slowStartProblem() problem {
	text := fmt.Sprintf("the Runtime has been starting for %s, and is not ready", slowStart)
	return problem{kind: api.IncidentSlowStart, text: text, done: "nothing yet; the supervisor is still waiting for it", next: logActions()}
}

func longHoldProblem(hold desired.Hold) problem {
	text := fmt.Sprintf("the project has been stopped for %d minutes for %s (pid %d)", longHold/time.Minute, hold.Reason, hold.PID)
	return problem{kind: api.IncidentHang, text: text, done: "nothing; the supervisor starts it when that work ends", next: lookActions()}
}

func stuckCheckProblem() problem {
	text := fmt.Sprintf("a check of the project has not finished in %d minutes; its disk may have hung", stuckCheck/time.Minute)
	return problem{kind: api.IncidentHang, text: text, done: "nothing", next: logActions()}
}

// The subject of the next three makes it news that a restart follows a message which said that none was made.

func hangProblem(found finding) problem {
	return problem{kind: api.IncidentHang, text: "the Runtime hangs: " + found.text, next: lookActions(), subjects: restartSubject(found)}
}

func utaProblem(found finding) problem {
	return problem{kind: api.IncidentTradingDown, text: "trading is down: " + found.text, next: lookActions(), subjects: restartSubject(found)}
}

func connectorProblem(found finding) problem {
	return problem{kind: api.IncidentConnector, text: "OpenAlice's chat messages are down: " + found.text, next: lookActions()}
}

func restartSubject(found finding) []string {
	if !found.restart {
		return nil
	}
	return []string{"restart"}
}

func modeProblem(mode api.TradingMode) problem {
	if mode != api.TradingPro {
		return problem{
			kind: api.IncidentModeLowered, text: fmt.Sprintf("the mode has changed to %s, and not through alicectl; the project places no more orders", mode),
			done: "nothing; if you did not mean it, check that the project still has its accounts", next: lookActions(),
		}
	}
	return problem{
		kind: api.IncidentMode, text: "the mode has changed to pro, and not through alicectl; the project can now place orders",
		done: "nothing; if you did not mean it, put the brake on", next: []fault.Action{fault.OnProject("mode", "readonly")},
	}
}

func accountProblem(reading api.Trading) problem {
	p := problem{
		kind: api.IncidentAccount, text: "trading is degraded: " + reading.Detail, next: lifecycle.TradingAdvice(reading).Next,
		done: "nothing, since a restart drops staged orders and cannot mend a broker; OpenAlice keeps trying",
	}
	for _, account := range reading.Accounts {
		if account.Enabled && account.Health != api.AccountHealthy {
			p.subjects = append(p.subjects, account.ID)
		}
	}
	return p
}

func unreadAccountsProblem(reading api.Trading) problem {
	return problem{
		kind: api.IncidentAccount, text: fmt.Sprintf("the accounts could not be checked for %d minutes: %s", unreadGrace/time.Minute, reading.Detail),
		done: "nothing, since UTA itself answers", next: logActions(), subjects: []string{"not checked"},
	}
}

func issuesProblem(failing []string) problem {
	names := strings.Join(failing[:min(len(failing), namedIssues)], ", ")
	if len(failing) > namedIssues {
		names += fmt.Sprintf(" and %d more", len(failing)-namedIssues)
	}
	return problem{
		kind: api.IncidentIssue, text: "scheduled Issues do not run as they should: " + names, subjects: failing,
		done: "nothing; OpenAlice's Web UI has the cause in each Issue's runs", next: []fault.Action{fault.OnProject("relay")},
	}
}

func diskProblem(dir string, space home.Space) problem {
	p := problem{
		kind: api.IncidentDisk, text: fmt.Sprintf("the disk of %s is filling: %s", dir, space), next: []fault.Action{fault.OnProject("doctor")},
		done: "nothing; make room, since OpenAlice stops when it cannot write",
	}
	if space.IsCritical() {
		p.subjects = []string{"critical"}
	}
	return p
}

func recoveryText(kind api.IncidentKind) string {
	switch kind {
	case api.IncidentTradingDown:
		return "trading is no longer down"
	case api.IncidentConnector:
		return "the Connector is no longer down"
	case api.IncidentAccount:
		return "no account is failing any more"
	case api.IncidentIssue:
		return "no scheduled Issue is failing any more"
	case api.IncidentBackup:
		return "no backup is failing or overdue any more"
	case api.IncidentLedger:
		return "no trade ledger is torn any more"
	case api.IncidentDisk:
		return "the disk has room again"
	default:
		return "the project is running again"
	}
}
