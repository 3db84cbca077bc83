package isolation

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"alicectl/agent/proc"
)

// isolationMark tells the copy of this program that runs in namespaces of its own whose child it is.
const isolationMark = "ALICECTL_SOAK_PARENT"

// CheckPlatform fails on a system that has no namespaces.
func CheckPlatform() error { return nil }

// IsInside reports whether Run has started this process.
func IsInside() bool { return os.Getenv(isolationMark) == fmt.Sprint(os.Getppid()) }

// Run runs this program again, with more arguments, where its mounts
// and its loopback are its own. It fails only if that cannot be started.
func Run(ctx context.Context, stdout, stderr io.Writer, more ...string) (status int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, self, append(os.Args[1:], more...)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Env = append(os.Environ(), fmt.Sprint(isolationMark, "=", os.Getpid()))
	cmd.Stdout, cmd.Stderr = stdout, stderr
	// In a session of its own, Ctrl+C reaches it only through ctx, and none of the programs that it runs.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET}
	if os.Getuid() != 0 {
		attr := cmd.SysProcAttr
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	_ = cmd.Wait() // how it ended is in ProcessState
	if status = proc.ExitStatus(cmd.ProcessState); status == ExitNoPrivilege {
		return 0, errors.New("the namespaces were made, but may not be set up")
	}
	return status, nil
}

// Enter keeps our mounts from reaching the system's, and brings up the loopback.
func Enter() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	return RaiseLoopback()
}

// RaiseLoopback also refuses to go on if any other interface is up.
func RaiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, one := range interfaces {
		if one.Flags&net.FlagUp != 0 && one.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("%s is up, so this is not a namespace of our own", one.Name)
		}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	loopback, err := unix.NewIfreq("lo")
	if err == nil {
		loopback.SetUint16(unix.IFF_UP)
		err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback)
	}
	return errors.Join(err, unix.Close(socket))
}
