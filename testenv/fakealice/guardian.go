package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/control"
	"alicectl/agent/home"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/probe"
)

// guardian reports Alice ready for good once she has been, as OpenAlice's does.
type guardian struct {
	stop            context.CancelFunc
	web, version    string
	alice           *exec.Cmd
	uta             atomic.Pointer[exec.Cmd]
	ready, stopping atomic.Bool
}

func theHome() home.Home { return home.At(os.Getenv("OPENALICE_HOME"), os.Getenv) }

func guard(ctx context.Context, aliceArgs, utaArgs []string) error {
	if text, err := os.ReadFile("fakealice-broken"); err == nil { // in the release or checkout
		return fmt.Errorf("%s", text)
	}
	file, err := theHome().ReadPorts()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:"+cmp.Or(os.Getenv("OPENALICE_WEB_PORT"), strconv.Itoa(file.Web)))
	if err != nil {
		return err
	}
	release, err := lock(ctx, "guardian-", theHome().GuardianLock())
	if err != nil {
		fmt.Println(err)
		os.Exit(75)
	}
	defer release()

	port := listener.Addr().(*net.TCPAddr).Port
	socket, err := listener.(*net.TCPListener).File()
	if err != nil {
		return err
	}
	manifest, _ := provider.ReadManifest(".")
	g := &guardian{web: api.LoopbackURL(port), version: manifest.Version, alice: child(aliceArgs)}
	g.uta.Store(child(utaArgs))
	g.alice.ExtraFiles, g.alice.Env = []*os.File{socket}, append(g.alice.Env, "OPENALICE_WEB_PORT="+strconv.Itoa(port),
		"OPENALICE_UTA_URL=http://127.0.0.1:"+cmp.Or(os.Getenv("OPENALICE_UTA_PORT"), "0"))
	if err := errors.Join(g.uta.Load().Start(), g.alice.Start(), socket.Close(), listener.Close()); err != nil {
		return err
	}
	return g.supervise(ctx)
}

func child(args []string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), os.Getenv("OPENALICE_NODE_BINARY"), args...)
	cmd.Env = append(os.Environ(), "OPENALICE_GUARDIAN_PID="+strconv.Itoa(os.Getpid()))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

func (g *guardian) supervise(ctx context.Context) error {
	ctx, g.stop = context.WithCancel(ctx)
	defer g.stop()
	server, err := control.Serve(ctx, control.Endpoint(theHome().Dir, os.Getenv), g)
	if err != nil {
		return err
	}
	defer server.Close()
	ended := make(chan error)
	go func() {
		err := g.alice.Wait()
		g.stop()
		ended <- err
	}()
	g.ready.Store(probe.Until(ctx, func() bool { return probe.Alice(ctx, g.web) == nil }) == nil)
	g.obeyRestartFlag(ctx)
	g.stopping.Store(true)
	_ = probe.Until(context.Background(), func() bool { return !steered("linger") })
	for _, cmd := range []*exec.Cmd{g.alice, g.uta.Load()} {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Process.Signal(syscall.SIGCONT)
	}
	_ = g.uta.Load().Wait()
	return <-ended
}

// obeyRestartFlag replaces UTA each time that the flag is written, until ctx ends.
func (g *guardian) obeyRestartFlag(ctx context.Context) {
	flag := theHome().Data("control", "restart-uta.flag")
	before, _ := os.ReadFile(flag)
	for probe.Pause(ctx, 250*time.Millisecond) == nil {
		if now, _ := os.ReadFile(flag); !bytes.Equal(now, before) {
			old := g.uta.Load()
			_ = old.Process.Kill()
			_ = old.Wait()
			if next := child(old.Args[1:]); next.Start() == nil {
				g.uta.Store(next)
			}
			before = now
		}
	}
}

func (g *guardian) Stop() {
	g.stopping.Store(true)
	g.stop()
}

func (g *guardian) Status(context.Context) api.Status {
	state, alice := "starting", "starting"
	if g.ready.Load() {
		state, alice = "running", "ready"
	}
	if g.stopping.Load() {
		state, alice = "stopping", "stopping"
	}
	surface := os.Getenv("OPENALICE_LAUNCHER")
	status := api.Status{
		Protocol: 1, ProductVersion: g.version, State: state,
		Owner: &api.Owner{
			Surface: surface, PID: os.Getpid(), LaunchRoot: os.Getenv("OPENALICE_APP_HOME"),
			Mode: os.Getenv("OPENALICE_SERVER_MODE"),
		},
		Endpoints: api.Endpoints{Web: g.web},
		Provider: api.Provider{
			Kind:            api.ProviderKind(os.Getenv("OPENALICE_RUNTIME_PROVIDER")),
			ContentIdentity: os.Getenv("OPENALICE_RUNTIME_CONTENT_IDENTITY"),
		},
		Components: api.Components[string]{Alice: alice, UTA: "ready", Connector: "disabled"},
		ComponentDetail: api.Components[api.ComponentDetail]{
			Alice: api.ComponentDetail{State: alice, PID: g.alice.Process.Pid},
			UTA:   api.ComponentDetail{State: "ready", PID: g.uta.Load().Process.Pid},
		},
	}
	if surface == api.SurfaceCLI {
		status.Capabilities = []string{control.MethodStop}
	}
	return status
}

func alice(ctx context.Context) error {
	h := theHome()
	for _, dir := range h.WriterLocks() {
		release, err := lock(ctx, "", dir)
		if err != nil {
			return err
		}
		defer release()
	}
	if h.BrokenConfig() != "" {
		return errors.New("unexpected token in JSON")
	}
	if h.OpenAliceMark() == "" {
		err := errors.Join(os.MkdirAll(h.Config(""), 0o700), os.WriteFile(h.Config("_meta.json"), []byte("{}"), 0o600))
		if pin, missing := os.ReadFile(steering("pin")); missing == nil {
			err = errors.Join(err, os.WriteFile(h.Config("ports.json"), pin, 0o600))
		}
		if err != nil {
			return err
		}
	}
	listener, err := net.FileListener(os.NewFile(3, "web"))
	if err != nil {
		return err
	}
	return serve(ctx, listener)
}

// lock refuses any lock that is there, unless its pid is not in use.
func lock(ctx context.Context, prefix, dir string) (release func(), err error) {
	locks := lease.NewManager(ctx, theHome(), os.Environ())
	if found := locks.Inspect(dir); found.State != lease.Missing && (found.Owner.PID == 0 || syscall.Kill(found.Owner.PID, 0) == nil) {
		return nil, fmt.Errorf("%s is held", dir)
	}
	self, _ := proc.Find(os.Getpid())
	held, err := locks.Acquire(ctx, dir, lease.Claim{Launcher: prefix + os.Getenv("OPENALICE_LAUNCHER"), Holder: self, OnLost: func() {}})
	return func() { _ = held.Release() }, err
}
