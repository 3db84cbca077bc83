// Package vm boots a Debian guest with systemd and sshd under QEMU, for what only
// a real service manager can show. Its one link to the world is its SSH port,
// forwarded to loopback, and what it writes is lost when it ends.
package vm

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"alicectl/agent/proc"
)

//go:embed image.sh
var imageScript string

// Image is the directory of the guest's disk, kernel and keys. It is built the first time, which needs root.
func Image(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, fmt.Sprintf("alicectl-vm-%.6x", sha256.Sum256([]byte(imageScript))))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	building, err := os.MkdirTemp(cache, "alicectl-vm-building")
	if err != nil {
		return "", err
	}
	if out, err := exec.CommandContext(ctx, "sh", "-c", imageScript, "image.sh", building).CombinedOutput(); err != nil {
		// It is not removed here: a build that was cut short may have left /dev mounted inside.
		return "", fmt.Errorf("building the guest in %s: %w\n%s", building, err, out)
	}
	return dir, os.Rename(building, dir)
}

// Guest is a machine with the accounts root and ada.
type Guest struct {
	// SSHConfig is a file for ssh's -F, by which "guest" is ada's login.
	SSHConfig string
	// Console is the file that takes its kernel's and systemd's messages.
	Console string
	qemu    *exec.Cmd
}

// Start begins to boot a guest whose SSH port is that port of 127.0.0.1. Its files go in scratch.
func Start(ctx context.Context, image, scratch, port string) (*Guest, error) {
	g := &Guest{SSHConfig: filepath.Join(scratch, "guest_config"), Console: filepath.Join(scratch, "console")}
	knownHosts := filepath.Join(scratch, "guest_known_hosts")
	hostKey, err := os.ReadFile(filepath.Join(image, "host.pub"))
	if err != nil {
		return nil, err
	}
	config := fmt.Sprintf("Host guest\nHostName 127.0.0.1\nPort %s\nUser ada\nIdentityFile %q\nIdentityAgent none\n"+
		"ServerAliveInterval 30\nConnectTimeout 90\nUserKnownHostsFile %q\nGlobalKnownHostsFile /dev/null\n",
		port, filepath.Join(image, "client"), knownHosts)
	if err := errors.Join(os.WriteFile(g.SSHConfig, []byte(config), 0o600),
		os.WriteFile(knownHosts, fmt.Appendf(nil, "[127.0.0.1]:%s %s", port, hostKey), 0o600)); err != nil {
		return nil, err
	}
	// Root gets no manager of its own, whose start would slow each of its logins.
	const commandLine = "root=/dev/vda rw console=ttyS0 quiet mitigations=off systemd.mask=user@0.service" +
		" systemd.default_timeout_start_sec=600" // on a busy host the usual 90 s are not enough
	// OpenAlice's engine, Bun, needs SSE4.2, which QEMU's default processor lacks. Its three processes need the memory.
	g.qemu = exec.CommandContext(ctx, "qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-m", "2048", "-nodefaults",
		"-display", "none", "-serial", "file:"+g.Console,
		"-kernel", "kernel", "-initrd", "initrd", "-append", commandLine,
		"-drive", "file=disk,format=raw,if=virtio,snapshot=on",
		"-nic", "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:"+port+"-:22")
	g.qemu.Dir, g.qemu.Stderr = image, os.Stderr
	g.qemu.SysProcAttr = new(syscall.SysProcAttr)
	proc.EndWithParent(g.qemu.SysProcAttr)
	return g, g.qemu.Start()
}

// Stop powers the guest off.
func (g *Guest) Stop() {
	_ = g.qemu.Process.Kill() // it may have ended with its context
	_ = g.qemu.Wait()
}

// Run runs a shell command in one login of the account, and returns its output.
func (g *Guest) Run(ctx context.Context, account, command string, input io.Reader) (string, error) {
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, "ssh", "-F", g.SSHConfig, "-o", "BatchMode=yes", "-l", account, "guest", command)
	cmd.Stdin, cmd.Stderr = input, &complaint
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s, as %s: %w: %s", command, account, err, complaint.String())
	}
	return strings.TrimSpace(string(out)), err
}
