package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/probe"
	"alicectl/testenv/faketb"
	"alicectl/testenv/isolation"
	"alicectl/testenv/mirror"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

const (
	roundTrip = 2 * time.Millisecond
	// diskLimits keep a sound disk well above the supervisor's warning. Only what is used takes memory.
	diskLimits = "size=4g,nr_inodes=256k"
)

// machine is an account's home, on a disk of its own.
type machine struct {
	name string
	disk isolation.Disk
	// link is nil for the machine where the user types.
	link *shape.Proxy
	// off says that it has no power, and unplugged that its link is down.
	off, unplugged bool
}

func (m *machine) homesDir() string { return filepath.Join(m.disk.Dir, "homes") }

// world is the machines, and the servers that they use.
type world struct {
	*testuser.User
	host *faketb.TB
	// machines begin with the local one.
	machines []*machine
	pager    *testuser.Pager
	mirror   *mirror.Server
	original mirror.Release
	table    *processTable
}

func newWorld(ctx context.Context, host *faketb.TB, programs string) *world {
	programs, err := filepath.Abs(programs)
	host.Must(err)
	w := &world{User: testuser.New(host, testuser.Programs(programs)), host: host, mirror: mirror.Start(host)}
	w.table = newProcessTable(w.Dir)
	w.ShieldServiceManagers()
	w.original, err = mirror.Load(os.Getenv(releaseVariable))
	host.Must(err)
	w.mirror.Publish(api.ChannelStable, w.original)
	w.Env = w.mirror.Use(w.Env).With("ALICECTL_KEEP", "0")
	w.pager = w.NewPager()
	w.Write(w.passphraseFile(), "passphrase\n")

	for _, name := range []string{api.LocalMachine, "box1", "box2"} {
		m := &machine{name: name, disk: isolation.Disk{Dir: filepath.Join(w.Dir, name), Limits: diskLimits}}
		host.Must(os.Mkdir(m.disk.Dir, 0o700))
		host.Must(m.disk.Mount())
		host.Cleanup(func() { host.Must(m.disk.Unmount()) })
		host.Must(os.Mkdir(m.homesDir(), 0o700))
		w.machines = append(w.machines, m)
	}
	w.Env = w.Env.With("HOME", w.local().disk.Dir)
	var config string
	for i, m := range w.machines[1:] {
		server := w.Machine(sshd.Options{Alias: m.name, Home: m.disk.Dir, Embedded: i > 0})
		m.link = shape.Start(host, server.Address(), roundTrip)
		config += server.HostBlock(m.name, server.Via(m.link.Port)...)
	}
	w.Write(w.SSHConfig, config)
	// A planned end of every Runtime would take its time, and prove nothing.
	host.Cleanup(func() {
		for _, m := range w.machines {
			host.Must(w.killAll(context.Background(), m))
		}
	})

	for _, m := range w.machines {
		if m.link != nil {
			w.Must("machine", "add", m.name, "--label", m.name, "--yes")
		}
		w.SaveQuietSettings("--machine", m.name)
		w.Must("alerts", "add", "pager", "--format", "json", "--url", w.pager.URL, "--machine", m.name)
		w.setUp(ctx, "install", "--machine", m.name)
	}
	return w
}

// setUp runs a command that is no step, and may take long on a busy machine.
func (w *world) setUp(ctx context.Context, args ...string) {
	if ended := execute(ctx, w.Command("alicectl", args...), nil); !ended.ok() {
		w.host.Fatalf("alicectl %q: %s", args, ended)
	}
}

func (w *world) local() *machine { return w.machines[0] }

func (w *world) passphraseFile() string { return filepath.Join(w.Dir, "passphrase") }

// repositoryFlags name a restic repository that every machine has mounted.
func (w *world) repositoryFlags() []string {
	return []string{"--repo", filepath.Join(w.Dir, "repository"), "--passphrase-file", w.passphraseFile()}
}

// asAuditor is alicectl on a computer that has nothing to do with the machines.
func (w *world) asAuditor(args ...string) *exec.Cmd {
	cmd := w.Command("alicectl", args...)
	cmd.Env = w.Env.With("HOME", w.Home)
	return cmd
}

// killAll ends a machine's processes as a power cut does: all are suspended first, so that none sees another die.
func (w *world) killAll(ctx context.Context, m *machine) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return probe.Until(ctx, func() bool {
		left := w.table.read().on(m)
		left.signal(syscall.SIGSTOP)
		left.signal(syscall.SIGKILL)
		return len(left) == 0
	})
}

// boot runs what cron would after a boot.
func (w *world) boot(m *machine) error {
	table, err := os.ReadFile(filepath.Join(m.disk.Dir, ".crontab"))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for line := range strings.Lines(string(table)) {
		if command, atBoot := strings.CutPrefix(line, "@reboot "); atBoot {
			cmd := w.Command("/bin/sh", "-c", command)
			cmd.Env, cmd.Dir = []string{"HOME=" + m.disk.Dir, "PATH=" + w.Env.Get("PATH")}, m.disk.Dir
			_ = cmd.Run() // cron does not look at the status either
		}
	}
	return err
}
