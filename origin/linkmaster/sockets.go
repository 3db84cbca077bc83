package linkmaster

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"alicectl/agent/api/fault"
	"alicectl/transport"
)

// sockets names the keepers of one Supervisor root. They are not in the root,
// whose path may be too long for a socket, or on a disk that several machines share.
type sockets struct{ dir, prefix string }

func socketsOf(tempDir, root string) sockets {
	if !filepath.IsAbs(tempDir) {
		tempDir = "/tmp"
	}
	return sockets{dir: filepath.Join(tempDir, "alicectl-"+strconv.Itoa(os.Getuid())), prefix: digest(root)[:8] + "-"}
}

func (s sockets) of(target transport.Target) string {
	return filepath.Join(s.dir, s.prefix+digest(fmt.Sprintf("%q %d %q", target.Destination, target.Port, target.IdentityFile))[:16])
}

func (s sockets) all() []string {
	entries, _ := os.ReadDir(s.dir) // with no directory there are none
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), s.prefix) {
			paths = append(paths, filepath.Join(s.dir, entry.Name()))
		}
	}
	return paths
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// checkPrivate fails unless dir is this user's alone. Whoever else could put a socket there could pass for a machine.
func checkPrivate(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); !ok || int(owner.Uid) != os.Getuid() || !info.IsDir() || info.Mode().Perm()&0o077 != 0 {
		return fault.Errorf(fault.CodeFailed, "%s is not a directory that is yours alone", dir)
	}
	return nil
}

// makeRoomFor fails if no socket can be made at path.
func makeRoomFor(path string) error {
	if longest := len(syscall.RawSockaddrUnix{}.Path) - 1; len(path) > longest {
		return fault.Errorf(fault.CodeFailed, "the path of its socket, %s, is over %d bytes", path, longest)
	}
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil && !os.IsExist(err) {
		return err
	}
	return checkPrivate(filepath.Dir(path))
}

// withdraw takes a name from whichever keeper has it. One that is gone already needs no more, and each command checks for itself any that stays.
func withdraw(socket string) { _ = os.Remove(socket) }

// tenancy is one socket's hold on a name, which another may take from it.
type tenancy struct {
	path string
	file os.FileInfo
}

func tenancyOf(path string) (tenancy, error) {
	file, err := os.Lstat(path)
	return tenancy{path: path, file: file}, err
}

func (t tenancy) isHeld() bool {
	now, err := os.Lstat(t.path)
	return err == nil && os.SameFile(now, t.file)
}

// release leaves the name to a keeper that has taken it over.
// One that does so between the look and the removal loses it, which costs a later command a login.
func (t tenancy) release() {
	if t.isHeld() {
		withdraw(t.path)
	}
}

// claim is a listening socket and its name.
type claim struct {
	net.Listener
	tenancy
}

// listen takes the name path, whoever holds it.
func listen(ctx context.Context, path string) (*claim, error) {
	dir, name := filepath.Split(path)
	draft := filepath.Join(dir, rand.Text()[:len(name)])
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", draft)
	if err != nil {
		return nil, err
	}
	var file os.FileInfo
	if err = os.Chmod(draft, 0o600); err == nil {
		file, err = os.Lstat(draft)
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		listener.Close()
		return nil, err
	}
	return &claim{Listener: listener, tenancy: tenancy{path: path, file: file}}, nil
}

func (c *claim) Close() error {
	c.release()
	return c.Listener.Close()
}
