package sshd

import (
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	glider "github.com/gliderlabs/ssh"
	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

// embedded is an SSH server in this process.
type embedded struct {
	machine  *Server
	server   *glider.Server
	listener net.Listener
	accepted atomic.Int64
	serving  sync.WaitGroup
}

func startEmbedded(s *Server) (backend, error) {
	e := &embedded{machine: s}
	e.server = &glider.Server{
		Handler:              e.runCommand,
		ServerConfigCallback: func(glider.Context) *ssh.ServerConfig { return &ssh.ServerConfig{AuthLogCallback: e.count} },
		ChannelHandlers:      map[string]glider.ChannelHandler{"session": glider.DefaultSessionHandler, "direct-tcpip": e.forward},
		SubsystemHandlers:    map[string]glider.SubsystemHandler{},
	}
	if !s.options.NoSFTP {
		e.server.SubsystemHandlers["sftp"] = e.serveSFTP
	}
	switch {
	case s.options.Password != "":
		e.server.PasswordHandler = func(_ glider.Context, password string) bool { return password == s.options.Password }
	case len(s.options.Challenge) > 0:
		e.server.KeyboardInteractiveHandler = e.challenge
	default:
		e.server.PublicKeyHandler = e.isAuthorized
	}
	for _, file := range s.hostKeyFiles() {
		if err := e.server.SetOption(glider.HostKeyFile(file)); err != nil {
			return nil, err
		}
	}
	var err error
	if e.listener, err = listen(); err != nil {
		return nil, err
	}
	s.Port = e.listener.Addr().(*net.TCPAddr).Port
	e.serving.Go(func() { _ = e.server.Serve(e.listener) }) // it fails only by being stopped
	return e, nil
}

func (e *embedded) logins() int { return int(e.accepted.Load()) }

func (e *embedded) stop() {
	e.listener.Close()
	e.serving.Wait()
	e.server.Close()
}

func (e *embedded) count(_ ssh.ConnMetadata, _ string, err error) {
	if err == nil {
		e.accepted.Add(1)
	}
}

func (e *embedded) isAuthorized(_ glider.Context, key glider.PublicKey) bool {
	authorized, err := os.ReadFile(e.machine.AuthorizedKeysFile)
	return err == nil && strings.Contains(string(authorized), strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))))
}

// challenge ends with a round of no questions, as PAM does.
func (e *embedded) challenge(_ glider.Context, ask ssh.KeyboardInteractiveChallenge) bool {
	for _, question := range e.machine.options.Challenge {
		answers, err := ask("", "", []string{question.Prompt}, []bool{question.Echo})
		if err != nil || !slices.Equal(answers, []string{question.Answer}) {
			return false
		}
	}
	_, err := ask("", "", nil, nil)
	return err == nil
}

// runCommand does as sshd does: when the client goes, the command's pipes close and it is not signalled.
func (e *embedded) runCommand(session glider.Session) {
	command := exec.CommandContext(context.Background(), "/bin/sh", e.machine.loginScript())
	command.Env = []string{
		"PATH=/usr/local/bin:/usr/bin:/bin", "USER=" + e.machine.User, "SSH_CLIENT=127.0.0.1 0 0",
		"SSH_ORIGINAL_COMMAND=" + session.RawCommand(),
	}
	for _, entry := range session.Environ() {
		if strings.HasPrefix(entry, e.machine.options.AcceptEnv+"=") {
			command.Env = append(command.Env, entry)
		}
	}
	command.Stdout, command.Stderr = session, session.Stderr()
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, err := command.StdinPipe()
	if err != nil {
		_ = session.Exit(1)
		return
	}
	go func() { // ends with the session, which is closed on return
		_, _ = io.Copy(stdin, session)
		stdin.Close()
	}()
	_ = command.Run() // the status says all
	status := command.ProcessState.ExitCode()
	if status < 0 {
		status = 128
	}
	_ = session.Exit(status)
}

func (e *embedded) serveSFTP(session glider.Session) {
	if server, err := sftp.NewServer(session, sftp.WithServerWorkingDirectory(e.machine.Home)); err == nil {
		_ = server.Serve() // the client sees any failure
	}
}

// forward passes on half-closes, which the library's own handler does not.
func (e *embedded) forward(_ *glider.Server, _ *ssh.ServerConn, request ssh.NewChannel, ctx glider.Context) {
	var target struct {
		Host string
		Port uint32
		Rest []byte `ssh:"rest"`
	}
	if e.machine.options.NoForwarding || ssh.Unmarshal(request.ExtraData(), &target) != nil || !net.ParseIP(target.Host).IsLoopback() {
		_ = request.Reject(ssh.Prohibited, "open failed")
		return
	}
	dial := e.machine.options.Dial
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	conn, err := dial(ctx, "tcp", (&net.TCPAddr{IP: net.ParseIP(target.Host), Port: int(target.Port)}).String())
	if err != nil {
		_ = request.Reject(ssh.ConnectionFailed, "Connection refused")
		return
	}
	defer conn.Close()
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	var copies sync.WaitGroup
	copies.Go(func() {
		_, _ = io.Copy(conn, channel)
		_ = conn.(*net.TCPConn).CloseWrite()
	})
	copies.Go(func() {
		_, _ = io.Copy(channel, conn)
		_ = channel.CloseWrite()
	})
	go ssh.DiscardRequests(requests)
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	copies.Wait()
}
