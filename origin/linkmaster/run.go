package linkmaster

import (
	"context"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
	"alicectl/transport"
)

// Run is the main function of a link master, and returns its exit status.
func Run(program Program) int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	command, err := openStarter()
	if err != nil {
		return fault.CodeUsage.ExitStatus()
	}
	defer command.Close()
	params, err := api.Call(ctx, command, methodStartParams, api.None{}, api.CallOptions{})
	if err != nil {
		return 1
	}
	dialer := transport.NewDialer(transport.Options{
		Environ: program.Environ, ConfigFile: params.SSHConfig, LoginsDir: params.LoginsDir, Watch: command.watcher(ctx),
	})
	defer dialer.Close()

	shared, result := command.prepare(ctx, program, dialer, params)
	_, _ = api.Call(ctx, command, methodFinished, result, api.CallOptions{}) // a link is worth keeping even if its starter has gone
	command.Close()
	if shared == nil {
		return 1
	}
	_ = os.Chdir("/") // so that it keeps no disk from being unmounted
	shared.serve(ctx)
	return 0
}

// starter is the command that started this master. It is a transport.Prompter.
type starter struct{ *api.Client }

func openStarter() (starter, error) {
	file := os.NewFile(starterFile, "the starter")
	defer file.Close()
	pipe, err := net.FileConn(file)
	if err != nil {
		return starter{}, err
	}
	client, err := api.NewClient(pipe)
	return starter{client}, err
}

func (s starter) Confirm(ctx context.Context, question string) (bool, error) {
	return api.Call(ctx, s, methodConfirm, question, api.CallOptions{})
}

func (s starter) Ask(ctx context.Context, prompt string, echo bool) (string, error) {
	return api.Call(ctx, s, methodAsk, question{Prompt: prompt, Echo: echo}, api.CallOptions{})
}

// watcher passes events to the starter, and drops those that come after it has gone.
func (s starter) watcher(ctx context.Context) api.Watcher {
	return func(event api.Event) { _, _ = api.Call(ctx, s, methodEvent, event, api.CallOptions{}) }
}

// prepare logs in and takes the socket. It gives up if the starter goes away first.
func (s starter) prepare(ctx context.Context, program Program, dialer *transport.Dialer, params startParams) (*server, startResult) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-s.Done():
			cancel()
		case <-ctx.Done():
		}
	}()
	options := link.Options{Dialer: dialer, Builds: link.NewBuilds(program.Executable), Watch: s.watcher(ctx)}
	if params.Attended {
		options.Prompter = s
	}
	if own, err := program.provenance(ctx, dialer, options.Builds, params.Target); err != nil || own != params.Made {
		return nil, startResult{
			Master: fault.Errorf(fault.CodeFailed, "the program or the SSH configuration has changed since this command began"),
		}
	}
	held, err := link.Remote(ctx, params.Target, options)
	if err != nil {
		return nil, startResult{Login: fault.AsError(err)}
	}
	hello, err := api.Call(ctx, held, api.MethodHello, api.None{}, api.CallOptions{})
	if err != nil {
		held.Close()
		return nil, startResult{Login: fault.AsError(err)}
	}
	socket, err := listen(ctx, params.Socket)
	if err != nil {
		held.Close()
		return nil, startResult{Master: fault.AsError(err)}
	}
	state := State{PID: os.Getpid(), Route: held.Route(), Since: time.Now(), Idle: params.Idle, Made: params.Made}
	state.Route.Kept, state.Route.Uploaded = true, false
	return &server{link: held, methods: hello.Capabilities, socket: socket, state: state}, startResult{}
}
