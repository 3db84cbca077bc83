package lifecycle

import (
	"path/filepath"
	"slices"

	"alicectl/agent/api/fault"
	"alicectl/agent/logs"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/trading"
)

// Secrets are the values to mask in what the Runtime says: its brokers' keys, and those of the present settings and of earlier launches.
func (r *Runtime) Secrets() logs.Secrets {
	return provider.Secrets(slices.Concat(trading.AccountSettings(r.home), r.environ)).WithRemembered(r.secretsFile())
}

// Redacted is err with the project's secrets masked in its message.
func (r *Runtime) Redacted(err error) error {
	failure := *fault.AsError(err)
	failure.Message = r.Secrets().Redact(failure.Message)
	return &failure
}

func (r *Runtime) secretsFile() string {
	return filepath.Join(r.machine.StateDir, "masks", r.launch.ID+".json")
}

// rememberSecrets keeps the values of a launch masked after their settings have changed.
func (r *Runtime) rememberSecrets(environ proc.Environ) {
	if err := provider.Secrets(environ).Remember(r.secretsFile()); err != nil {
		r.watch.Notice(fault.Advice{}, "if an env setting is changed, logs may show its present value: %v", err)
	}
}
