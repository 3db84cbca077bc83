package link

import (
	"cmp"
	"context"
	"strings"

	"alicectl/agent/api/fault"
	"alicectl/transport"
)

const hintOtherDirectory = "set ALICECTL_AGENT_DIR on the machine, for logins that are not interactive too, to a directory that "

// explain says why a command ended without starting an agent.
func (l *launch) explain(ctx context.Context) error {
	status, _ := l.process.Wait(ctx) // it has ended, or there would be nothing to explain
	return explainExit(l.report, status, l.output, l.process.Stderr())
}

func explainExit(found report, status int, stdout, stderr string) *fault.Error {
	where, words := transport.Excerpt(found.path), transport.Excerpt(stderr)
	switch found.outcome {
	case outcomeNoHome:
		return fault.Errorf(fault.CodeAgentInstall, "the account has no home directory, so the agent cannot be put in %s: %s", where, words).
			WithHint("have an administrator create it; OpenAlice and alicectl keep their files there")
	case outcomeUnwritable:
		return fault.Errorf(fault.CodeAgentInstall, "the agent cannot be put in %s: %s", where, words).WithHint("%s", writeHint(stderr))
	case outcomeNoExec:
		return fault.Errorf(fault.CodeAgentInstall, "programs cannot run from %s, which is probably mounted noexec", where).
			WithHint(hintOtherDirectory + "allows programs")
	case outcomeDamaged:
		failure := fault.Errorf(fault.CodeAgentInstall, "the agent uploaded to %s could not be verified: %s",
			where, cmp.Or(words, "its SHA-256 differs"))
		if mentions(stderr, "not found") {
			return failure.WithHint("install sha256sum on the machine (shasum on macOS)")
		}
		return failure.WithHint("it was removed; check the disk, and try again")
	case outcomeStarting:
		return fault.Errorf(fault.CodeAgentStart, "the agent %s ended with status %d before it answered: %s",
			where, status, cmp.Or(words, "it gave no reason")).WithHint("%s", cmp.Or(limitHint(stderr), startHint(status, stderr)))
	default:
		output := strings.TrimSpace(stdout) + "\n" + stderr
		return fault.Errorf(fault.CodeAgentStart, "the login shell ended with status %d instead of starting the agent: %s",
			status, cmp.Or(transport.Excerpt(output), "it gave no reason")).WithHint("%s", cmp.Or(limitHint(output), shellHint(output)))
	}
}

// writeHint fits a failure to write the agent. Like the other hints here, it is "" for a cause that it does not know.
func writeHint(output string) string {
	switch {
	case mentions(output, "no space left", "quota exceeded"):
		return "make room there, or " + hintOtherDirectory + "has some"
	case mentions(output, "file too large", "file size limit"):
		return "raise ulimit -f for the account"
	case mentions(output, "permission denied", "not permitted", "read-only", "not a directory", "file exists"):
		return hintOtherDirectory + "can be written to"
	default:
		return ""
	}
}

// limitHint fits a program that was denied memory, processes or files.
func limitHint(output string) string {
	switch {
	case mentions(output, "failed to reserve", "failed to map segment"):
		return "the account's address space is limited; lift ulimit -v, since the agent and OpenAlice reserve far more than they use"
	case mentions(output, "out of memory", "cannot allocate memory"):
		return "the machine is out of memory, or the account's ulimit -v or -d is too low"
	case mentions(output, "failed to create new os thread", "pthread_create failed", "cannot fork", "can't fork", "fork: "):
		return "the account may start no more processes; see ulimit -u"
	case mentions(output, "too many open files"):
		return "the account may open no more files; see ulimit -n"
	default:
		return ""
	}
}

func startHint(status int, stderr string) string {
	const cannotExecute = 126
	switch {
	case mentions(stderr, "exec format error", "cannot execute binary", "illegal instruction", "sigill", "bad cpu type"):
		return "the machine cannot run programs of the platform that uname names, as with a 32-bit system on a 64-bit processor"
	case status == cannotExecute, mentions(stderr, "permission denied", "operation not permitted"):
		return "if a security policy forbids programs there, " + hintOtherDirectory + "allows them"
	default:
		return ""
	}
}

func shellHint(output string) string {
	switch {
	case mentions(output, "password has expired", "password change required", "change your password"):
		return "log in with ssh once, and change the password"
	case mentions(output, "account is currently not available"):
		return "the account's shell is nologin; give it a shell with chsh, or use another account"
	case mentions(output, "sftp connections only"):
		return "the account is confined to SFTP, and must be able to run commands"
	case mentions(output, "please login as"):
		return "put the user that it names in the destination"
	case mentions(output, "restricted"):
		return "the account has a restricted shell, and must be able to run `sh`"
	default:
		return "the account must be able to run `sh`; `ssh HOST sh -c id` shows whether it can"
	}
}

func mentions(output string, phrases ...string) bool {
	output = strings.ToLower(output)
	for _, phrase := range phrases {
		if strings.Contains(output, phrase) {
			return true
		}
	}
	return false
}
