// Package origin manages every machine from this one. It resolves what the user named to a
// machine and a project, and sends requests to that machine's agent over a pool of links.
// It returns values and events, and leaves their presentation to the CLI and the UIs.
package origin

import (
	"cmp"
	"io"
	"os"
	"strconv"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/linkmaster"
	"alicectl/origin/linkpool"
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
	// Watch receives the events that belong to no request, from any goroutine.
	Watch api.Watcher
	// ReadOnly is for a process that a program drives. It asks no question, accepts no new host key, uploads no agent and
	// starts no link master, whatever the other options and the SSH configuration say.
	// It sends only the requests that checkMayAsk lists, and changes neither the machines nor the Default.
	ReadOnly bool
	// FleetLimit is how long each machine has to answer when all are asked.
	FleetLimit time.Duration
}

// Origin is safe for concurrent use. It keeps one link to each machine that it has reached, until Close.
type Origin struct {
	options  Options
	registry *registry.Registry
	links    *linkpool.Pool
}

// New makes an Origin. It reads no file and reaches no machine.
func New(options Options) (*Origin, error) {
	o := &Origin{options: options}
	var err error
	if o.registry, err = registry.Open(o.Getenv); err != nil {
		return nil, err
	}
	if options.ReadOnly {
		o.registry.RefuseWrites(errReadOnly("change the configuration"))
	}
	if file := cmp.Or(options.SSHConfig, o.Getenv("ALICECTL_SSH_CONFIG")); file != "" {
		if o.options.SSHConfig, err = o.LocalPath(file); err != nil {
			return nil, err
		}
	}
	keep := options.Keep
	if text := o.Getenv("ALICECTL_KEEP"); text != "" && keep == nil {
		if keep = ParseKeep(text); keep == nil {
			return nil, fault.Errorf(fault.CodeUsage, "ALICECTL_KEEP must be %s, not %q", KeepForm, text).
				WithHint("correct it, or unset it")
		}
	}
	o.links = linkpool.New(linkpool.Options{
		Program: linkmaster.Program{Environ: options.Environ, Executable: options.Executable, Build: options.Build},
		Root:    o.registry.Root(), SSHConfig: o.options.SSHConfig, Keep: keep,
		ServeLocal: options.ServeLocal, Prompter: options.Prompter, Watch: options.Watch, ReadOnly: options.ReadOnly,
	})
	return o, nil
}

// Close ends every link. It waits for a change on this machine to finish; one on another machine goes on.
func (o *Origin) Close() { o.links.Close() }

// Getenv is a variable of this process.
func (o *Origin) Getenv(name string) string { return api.Getenv(o.options.Environ, name) }

// Actor names this user in a machine's history of changes.
func (o *Origin) Actor() string {
	hostname, _ := os.Hostname()
	return cmp.Or(o.Getenv("USER"), o.Getenv("LOGNAME"), "uid "+strconv.Itoa(os.Getuid())) + "@" + hostname
}
