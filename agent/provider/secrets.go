package provider

import (
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/logs"
	"alicectl/agent/proc"
)

// Secrets are the values to mask in the output of a program that has an environment from Environ.
func Secrets(environ proc.Environ) logs.Secrets {
	return logs.SecretsOf(environ, slices.DeleteFunc(strings.Fields(environ.Get(envFromSettings)), api.IsModeVariable))
}
