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
	"alicectl/probe/tempdir"
	"alicectl/transport"
)

// sockets names the sockets of one Supervisor root. They are not inside the root, because its path may be too long for a
// socket, or on a disk that several machines share.
type sockets struct{ dir, prefix string }

func socketsOf(tempDir, root string) sockets {
	dir := filepath.Join(tempdir.Parent(tempDir), "alicectl-"+strconv.Itoa(os.Getuid()))
	return sockets{dir: dir, prefix: digest(root)[:8] + "-"}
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
		return fault.Errorf(fault.CodeFailed, "%s must be a directory that you own, with mode 0700", dir)
	}
	return nil
}

// prepareSocketDir makes the directory for a socket at path, and fails if that path cannot be used.
func prepareSocketDir(path string) error {
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil && !os.IsExist(err) {
		return err
	}
	return checkPrivate(filepath.Dir(path))
}

// withdraw removes a socket's path. A failure is harmless, because each command checks a link before it relies on it.
func withdraw(socket string) { _ = os.Remove(socket) }

// socketFile is a socket's path and the file that was there. Another master may take the path over.
type socketFile struct {
	path string
	file os.FileInfo
}

func statSocket(path string) (socketFile, error) {
	file, err := os.Lstat(path)
	return socketFile{path: path, file: file}, err
}

func (t socketFile) isHeld() bool {
	now, err := os.Lstat(t.path)
	return err == nil && os.SameFile(now, t.file)
}

// release removes the path, unless another master has taken it over. If that happens between the check and the removal, the
// other master loses the path, which costs a later command a login.
func (t socketFile) release() {
	if t.isHeld() {
		withdraw(t.path)
	}
}

// ownedListener is a listening socket and its path.
type ownedListener struct {
	net.Listener
	socketFile
}

// listen listens at path, and replaces any socket that is there.
func listen(ctx context.Context, path string) (*ownedListener, error) {
	dir, name := filepath.Split(path)
	tempPath := filepath.Join(dir, rand.Text()[:len(name)])
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", tempPath)
	if err != nil {
		return nil, err
	}
	var file os.FileInfo
	if err = os.Chmod(tempPath, 0o600); err == nil {
		file, err = os.Lstat(tempPath)
	}
	if err == nil {
		err = os.Rename(tempPath, path)
	}
	if err != nil {
		listener.Close()
		return nil, err
	}
	return &ownedListener{Listener: listener, socketFile: socketFile{path: path, file: file}}, nil
}

func (c *ownedListener) Close() error {
	c.release()
	return c.Listener.Close()
}
