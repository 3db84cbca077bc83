package testuser

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"alicectl/probe"
)

// FreePort is a port that nothing listens on, and that no other test will be
// given. It is below the ranges from which the kernel and a start choose.
func (u *User) FreePort() string {
	u.tb.Helper()
	for range 1000 {
		port := 10000 + rand.IntN(10000)
		// The UDP port of the same number is the reservation, which other test processes see too.
		reservation, err := new(net.ListenConfig).ListenPacket(context.Background(), "udp4", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			continue
		}
		u.tb.Cleanup(func() { reservation.Close() })
		if probe.Port(context.Background(), port) == nil {
			return strconv.Itoa(port)
		}
	}
	u.tb.Fatalf("no port is free")
	return ""
}

// Checkout makes what passes for a built OpenAlice checkout, and puts fakealice on PATH as its Node.
func (u *User) Checkout(name string) string {
	u.tb.Helper()
	dir := filepath.Join(u.Dir, name)
	u.Write(filepath.Join(dir, "package.json"), `{"name":"open-alice","version":"0.90.0","scripts":{"build:server":"true"}}`)
	for _, built := range []string{
		"scripts/guardian/prod.mjs", "dist/main.js", "ui/dist/index.html", "services/uta/dist/uta.js",
		"services/connector/dist/connector.cjs", "packages/guardian-runtime/dist/index.js", "node_modules/.keep",
	} {
		u.Write(filepath.Join(dir, built), "")
	}
	u.Link(u.Programs.Path("fakealice"), filepath.Join(u.Dir, "bin", "node"))
	return dir
}

// Release installs what passes for a native release under root, points to it, and returns its name.
func (u *User) Release(root, version, identity string) string {
	u.tb.Helper()
	name := version + "-linux-x64-" + identity
	dir := filepath.Join(root, "cli", "releases", name)
	u.Write(filepath.Join(dir, "release.json"),
		fmt.Sprintf(`{"schemaVersion":1,"version":%q,"contentIdentity":%q,"files":[]}`, version, identity))
	u.Write(filepath.Join(dir, "share", "openalice", "package.json"), fmt.Sprintf(`{"version":%q}`, version))
	u.Write(filepath.Join(root, "cli", "provenance", name+".json"),
		fmt.Sprintf(`{"schemaVersion":3,"cliVersion":%q,"method":"direct"}`, version))
	u.Link(u.Programs.Path("fakealice"), filepath.Join(dir, "bin", "openalice"))
	u.Link(filepath.Join("releases", name), filepath.Join(root, "cli", "current"))
	return name
}

// Link makes or replaces a symbolic link.
func (u *User) Link(target, path string) {
	u.tb.Helper()
	u.must(os.MkdirAll(filepath.Dir(path), 0o700))
	u.must(os.RemoveAll(path))
	u.must(os.Symlink(target, path))
}

// Snapshot describes every file under the directories, a line each, with its mode, time and content.
func (u *User) Snapshot(dirs ...string) string {
	u.tb.Helper()
	var lines strings.Builder
	for _, dir := range dirs {
		u.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			info, err := entry.Info()
			if err != nil {
				return err
			}
			fmt.Fprintf(&lines, "%s %s", path, info.Mode())
			if info.Mode().IsRegular() {
				fmt.Fprintf(&lines, " %d %x", info.ModTime().UnixNano(), sha256.Sum256([]byte(u.Read(path))))
			}
			lines.WriteString("\n")
			return nil
		}))
	}
	return lines.String()
}
