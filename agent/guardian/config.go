package guardian

import (
	"path/filepath"
	"strconv"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/proc"
)

// Role makes either of our programs a Guardian, and BuiltinRole its built-in child.
const (
	Role        = "guardian"
	BuiltinRole = "builtin"
)

// Variables that our Guardian reads besides those of OpenAlice's.
const (
	EnvCommand    = "ALICECTL_RUNTIME_COMMAND"
	EnvHealthPath = "ALICECTL_RUNTIME_HEALTH_PATH"
)

// config is what the launcher put in the Guardian's environment.
type config struct {
	environ    proc.Environ
	home       home.Home
	project    api.Identity
	provider   api.ProviderKind
	mode       string
	log        string
	command    string
	healthPath string
	port       int
}

func readConfig(environ proc.Environ) (config, error) {
	c := config{
		environ:    environ,
		project:    home.Identity(environ.Get),
		provider:   api.ProviderKind(environ.Get("OPENALICE_RUNTIME_PROVIDER")),
		mode:       environ.Get("OPENALICE_SERVER_MODE"),
		log:        environ.Get("OPENALICE_SERVER_LOG"),
		command:    environ.Get(EnvCommand),
		healthPath: environ.Get(EnvHealthPath),
	}
	c.home = home.At(c.project.Home, environ.Get)
	c.port, _ = strconv.Atoi(environ.Get("OPENALICE_WEB_PORT"))
	if !filepath.IsAbs(c.home.Dir) || !c.provider.IsOurs() || c.port == 0 {
		return c, fault.Errorf(fault.CodeUsage, "the Guardian cannot be started by hand").Try(fault.Command("up"))
	}
	return c, nil
}
