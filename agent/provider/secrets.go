package provider

import (
	"strings"

	"alicectl/agent/logs"
	"alicectl/agent/proc"
)

// Secrets are the values to mask in the output of a program that has an environment from Environ.
func Secrets(environ proc.Environ) logs.Secrets {
	return logs.SecretsOf(environ, strings.Fields(environ.Get(envFromSettings)))
}
