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
func (s *User) FreePort() string {
	s.tb.Helper()
	for range 1000 {
		port := 10000 + rand.IntN(10000)
		// The UDP port of the same number is the reservation, which other test processes see too.
		reservation, err := new(net.ListenConfig).ListenPacket(context.Background(), "udp4", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			continue
		}
		s.tb.Cleanup(func() { reservation.Close() })
		if probe.Port(context.Background(), port) == nil {
			return strconv.Itoa(port)
		}
	}
	s.tb.Fatalf("no port is free")
	return ""
}

// Checkout makes what passes for a built OpenAlice checkout, and puts the stand-in on PATH as its Node.
func (s *User) Checkout(name string) string {
	s.tb.Helper()
	dir := filepath.Join(s.Dir, name)
	s.Write(filepath.Join(dir, "package.json"), `{"name":"open-alice","version":"0.90.0","scripts":{"build:server":"true"}}`)
	for _, built := range []string{
		"scripts/guardian/prod.mjs", "dist/main.js", "ui/dist/index.html", "services/uta/dist/uta.js",
		"services/connector/dist/connector.cjs", "packages/guardian-runtime/dist/index.js", "node_modules/.keep",
	} {
		s.Write(filepath.Join(dir, built), "")
	}
	s.Link(s.Programs.Path("fakealice"), filepath.Join(s.Dir, "bin", "node"))
	return dir
}

// Release installs what passes for a native release under root, points to it, and returns its name.
func (s *User) Release(root, version, identity string) string {
	s.tb.Helper()
	name := version + "-linux-x64-" + identity
	dir := filepath.Join(root, "cli", "releases", name)
	s.Write(filepath.Join(dir, "release.json"), fmt.Sprintf(`{"schemaVersion":1,"version":%q,"contentIdentity":%q,"files":[]}`, version, identity))
	s.Write(filepath.Join(dir, "share", "openalice", "package.json"), fmt.Sprintf(`{"version":%q}`, version))
	s.Write(filepath.Join(root, "cli", "provenance", name+".json"), fmt.Sprintf(`{"schemaVersion":3,"cliVersion":%q,"method":"direct"}`, version))
	s.Link(s.Programs.Path("fakealice"), filepath.Join(dir, "bin", "openalice"))
	s.Link(filepath.Join("releases", name), filepath.Join(root, "cli", "current"))
	return name
}

// Link makes or replaces a symbolic link.
func (s *User) Link(target, path string) {
	s.tb.Helper()
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.must(os.RemoveAll(path))
	s.must(os.Symlink(target, path))
}

// Snapshot describes every file under the directories, a line each, with its mode, time and content.
func (s *User) Snapshot(dirs ...string) string {
	s.tb.Helper()
	var lines strings.Builder
	for _, dir := range dirs {
		s.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			info, err := entry.Info()
			if err != nil {
				return err
			}
			fmt.Fprintf(&lines, "%s %s", path, info.Mode())
			if info.Mode().IsRegular() {
				fmt.Fprintf(&lines, " %d %x", info.ModTime().UnixNano(), sha256.Sum256([]byte(s.Read(path))))
			}
			lines.WriteString("\n")
			return nil
		}))
	}
	return lines.String()
}
