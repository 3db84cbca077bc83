package registry

import (
	"errors"
	"path/filepath"
	"runtime"
	"strings"

	"alicectl/agent/api/fault"
	"alicectl/probe/nss"
)

// Registry is one user's Supervisor root. It caches nothing and is safe for concurrent use.
type Registry struct {
	getenv   func(string) string
	userHome string
	root     string
	// refusal, if set, is the result of every write.
	refusal error
}

// RefuseWrites makes every later change of the configuration fail with err. It must precede any concurrent use.
func (r *Registry) RefuseWrites(err error) { r.refusal = err }

// Open finds the Supervisor root, which need not exist.
func Open(getenv func(string) string) (*Registry, error) {
	home := getenv("HOME")
	if home == "" {
		account, err := nss.System{}.CurrentUser()
		if err != nil {
			return nil, fault.Errorf(fault.CodeConfig, "cannot find the user's home directory: %w", err).WithHint("set HOME")
		}
		home = account.HomeDir
	}
	if !filepath.IsAbs(home) {
		return nil, fault.Errorf(fault.CodeConfig, "the user's home directory %q is not an absolute path", home).WithHint("set HOME")
	}
	r := &Registry{getenv: getenv, userHome: filepath.Clean(home)}
	var err error
	if r.root, err = r.findRoot(); err != nil {
		return nil, err
	}
	return r, nil
}

// Root is the Supervisor root.
func (r *Registry) Root() string { return r.root }

// UserHome is the directory that ~ stands for.
func (r *Registry) UserHome() string { return r.userHome }

// ConfigPath is the path of config.json.
func (r *Registry) ConfigPath() string { return filepath.Join(r.root, "config.json") }

// Path expands ~ and cleans the result, leaving symbolic links alone. It
// refuses a relative path: the agent's working directory is not the user's.
func (r *Registry) Path(userPath string) (string, error) {
	path, err := r.absolutePath(userPath)
	if err != nil {
		return "", fault.Errorf(fault.CodeUsage, "the path %q %w", userPath, err)
	}
	return path, nil
}

func (r *Registry) findRoot() (string, error) {
	if root, err := r.pathVariable("OPENALICE_SUPERVISOR_HOME"); err != nil || root != "" {
		return root, err
	}
	base, err := r.userConfigDir()
	if runtime.GOOS == "darwin" {
		return filepath.Join(base, "OpenAlice", "Supervisor"), err
	}
	return filepath.Join(base, "openalice"), err
}

// userConfigDir is os.UserConfigDir for the registry's own view of the environment.
func (r *Registry) userConfigDir() (string, error) {
	if runtime.GOOS == "darwin" {
		return filepath.Join(r.userHome, "Library", "Application Support"), nil
	}
	if dir, err := r.pathVariable("XDG_CONFIG_HOME"); err != nil || dir != "" {
		return dir, err
	}
	return filepath.Join(r.userHome, ".config"), nil
}

// variable reads an environment variable. A blank one counts as unset.
func (r *Registry) variable(name string) string { return strings.TrimSpace(r.getenv(name)) }

// pathVariable is the absolute path that a variable names, or "".
func (r *Registry) pathVariable(name string) (string, error) {
	text := r.variable(name)
	if text == "" {
		return "", nil
	}
	if _, err := plainText(text); err != nil {
		return "", fault.Errorf(fault.CodeUsage, "%s %w", name, err)
	}
	path, err := filepath.Abs(r.expandTilde(text))
	if err != nil {
		return "", fault.Wrap(err, "cannot resolve %s", name)
	}
	return path, nil
}

// absolutePath is the rule for a path in a file or a request.
func (r *Registry) absolutePath(text string) (string, error) {
	if _, err := plainText(text); err != nil {
		return "", err
	}
	path := r.expandTilde(text)
	if !filepath.IsAbs(path) {
		return "", errors.New("must be absolute or begin with ~/")
	}
	return filepath.Clean(path), nil
}

func (r *Registry) expandTilde(path string) string {
	switch {
	case path == "~":
		return r.userHome
	case strings.HasPrefix(path, "~/"), strings.HasPrefix(path, `~\`):
		return filepath.Join(r.userHome, path[2:])
	default:
		return path
	}
}
