// Package origin is the seat from which every machine is managed. It resolves
// what the user named to a machine and a project, owns the links to agents, and
// asks them. It returns values and events; how they look is a surface's business.
package origin

import (
	"cmp"
	"io"
	"os"
	"strconv"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
	"alicectl/origin/linkmaster"
	"alicectl/registry"
	"alicectl/transport"
)

// Prompter asks the user SSH's questions.
type Prompter = transport.Prompter

// Options describe the process that an Origin runs in.
type Options struct {
	Environ    []string
	Executable string
	Build      api.Build
	// ServeLocal runs this machine's agent on a pipe.
	ServeLocal func(pipe io.ReadWriteCloser) error
	// SSHConfig is ssh's -F. Empty means ALICECTL_SSH_CONFIG, or ssh's own files.
	SSHConfig string
	// Keep is how long a link is left open for later commands. Nil means ALICECTL_KEEP, and
	// with neither, a link that is already kept is used and none is left. Zero uses none.
	Keep *time.Duration
	// Prompter answers SSH's questions for a machine that the user named. Nil means that none can be asked.
	Prompter Prompter
	// Watch hears of what belongs to no request, from any goroutine.
	Watch api.Watcher
	// RecoveryLimit is how long a machine is tried after its link was lost during a change.
	RecoveryLimit time.Duration
	// FleetLimit is how long each machine has to answer when all are asked.
	FleetLimit time.Duration
}

// Origin is safe for concurrent use. It keeps one link to each machine that it has reached, until Close.
type Origin struct {
	options  Options
	registry *registry.Registry
	dialer   *transport.Dialer
	builds   *link.Builds
	masters  *linkmaster.Masters

	mu    sync.Mutex
	links map[string]*slot
}

// New makes an Origin. It reads no file and reaches no machine.
func New(options Options) (*Origin, error) {
	o := &Origin{options: options, builds: link.NewBuilds(options.Executable), links: map[string]*slot{}}
	var err error
	if o.registry, err = registry.Open(o.getenv); err != nil {
		return nil, err
	}
	if o.options.SSHConfig = cmp.Or(options.SSHConfig, o.getenv("ALICECTL_SSH_CONFIG")); o.options.SSHConfig != "" {
		if o.options.SSHConfig, err = o.localPath(o.options.SSHConfig); err != nil {
			return nil, err
		}
	}
	o.dialer = transport.NewDialer(transport.Options{Environ: options.Environ, ConfigFile: o.options.SSHConfig, Watch: options.Watch})
	o.masters = linkmaster.New(linkmaster.Options{
		Program: linkmaster.Program{Environ: options.Environ, Executable: options.Executable, Build: options.Build},
		Root:    o.registry.Root(), TempDir: o.getenv("TMPDIR"), SSHConfig: o.options.SSHConfig, Dialer: o.dialer, Builds: o.builds,
	})
	if text := o.getenv("ALICECTL_KEEP"); text != "" && options.Keep == nil {
		if o.options.Keep = ParseKeep(text); o.options.Keep == nil {
			return nil, fault.Errorf(fault.CodeUsage, "ALICECTL_KEEP must be %s, not %q", KeepForm, text).WithHint("correct it, or unset it")
		}
	}
	return o, nil
}

// Close ends every link. It waits for a change on this machine to finish; one on another goes on without us.
func (o *Origin) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	var closing sync.WaitGroup
	for _, held := range o.links {
		closing.Go(held.close)
	}
	closing.Wait()
	o.dialer.Close()
}

func (o *Origin) getenv(name string) string { return api.Getenv(o.options.Environ, name) }

// actor is who the journal will say asked.
func (o *Origin) actor() string {
	hostname, _ := os.Hostname()
	return cmp.Or(o.getenv("USER"), o.getenv("LOGNAME"), "uid "+strconv.Itoa(os.Getuid())) + "@" + hostname
}
