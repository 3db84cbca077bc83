package link

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// Platform is an operating system and an architecture, by Go's names if we
// support it and by uname's if not.
type Platform struct {
	OS   string `json:"os"`
	Arch string `json:"arch"`
}

func (p Platform) String() string { return p.OS + "/" + p.Arch }

func (p Platform) buildName() string { return "alice-agent-" + p.OS + "-" + p.Arch }

// supportedPlatform is a platform with the ways in which `uname -sm` spells it.
type supportedPlatform struct {
	Platform
	unames []string
}

func supportedPlatforms() []supportedPlatform {
	return []supportedPlatform{
		{Platform{"linux", "amd64"}, []string{"Linux x86_64"}},
		{Platform{"linux", "arm64"}, []string{"Linux aarch64", "Linux arm64"}},
		{Platform{"darwin", "amd64"}, []string{"Darwin x86_64"}},
		{Platform{"darwin", "arm64"}, []string{"Darwin arm64"}},
	}
}

// Builds are the agents that this installation can upload. It is safe for concurrent use.
type Builds struct {
	executable string

	start  sync.Once
	hashed chan struct{}
	// The rest is final once hashed is closed.
	dir        string
	byPlatform map[Platform]build
	unreadable map[Platform]error
}

// build is one agent. Its file stays open, so that an upgrade under a
// long-running origin cannot make content and hash disagree.
type build struct {
	content *io.SectionReader
	hash    string
}

func (b build) fileName() string { return api.AgentFilePrefix + b.hash }

// NewBuilds finds agents beside executable and in ../libexec/alicectl. For its
// own platform the executable itself will do. Nothing is read until needed.
func NewBuilds(executable string) *Builds {
	return &Builds{executable: executable, hashed: make(chan struct{})}
}

// prepare starts the hashing, which ends by itself.
func (b *Builds) prepare() {
	b.start.Do(func() {
		go func() {
			defer close(b.hashed)
			b.hashAll()
		}()
	})
}

func (b *Builds) wait(ctx context.Context) error {
	b.prepare()
	select {
	case <-b.hashed:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Stamp changes when the executable or an agent beside it does. It reads none of them.
func (b *Builds) Stamp() string {
	executable := b.resolvedExecutable()
	var stamp strings.Builder
	for _, supported := range supportedPlatforms() {
		for _, path := range candidates(executable, supported.Platform) {
			if info, err := os.Stat(path); err == nil {
				fmt.Fprintf(&stamp, "%q %d %d %d;", path, info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return stamp.String()
}

func (b *Builds) resolvedExecutable() string {
	if resolved, err := filepath.EvalSymlinks(b.executable); err == nil {
		return resolved
	}
	return b.executable
}

func (b *Builds) hashAll() {
	executable := b.resolvedExecutable()
	b.dir, b.byPlatform, b.unreadable = filepath.Dir(executable), map[Platform]build{}, map[Platform]error{}
	for _, supported := range supportedPlatforms() {
		for _, path := range candidates(executable, supported.Platform) {
			found, err := openBuild(path)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err != nil {
				b.unreadable[supported.Platform] = err
			} else {
				b.byPlatform[supported.Platform] = found
			}
			break
		}
	}
}

// candidates puts alice-agent first for our own platform: it is built together
// with the executable, while a cross build beside it may be older.
func candidates(executable string, platform Platform) []string {
	isOurs := platform == Platform{runtime.GOOS, runtime.GOARCH}
	var paths []string
	for _, dir := range []string{filepath.Dir(executable), filepath.Join(executable, "..", "..", "libexec", "alicectl")} {
		if isOurs {
			paths = append(paths, filepath.Join(dir, "alice-agent"))
		}
		paths = append(paths, filepath.Join(dir, platform.buildName()))
	}
	if isOurs {
		paths = append(paths, executable)
	}
	return paths
}

// OwnAgentPaths are where the agent for this platform may be, for the alicectl at executable.
func OwnAgentPaths(executable string) []string {
	if resolved, err := filepath.EvalSymlinks(executable); err == nil {
		executable = resolved
	}
	return candidates(executable, Platform{OS: runtime.GOOS, Arch: runtime.GOARCH})
}

func openBuild(path string) (build, error) {
	file, err := os.Open(path)
	if err != nil {
		return build{}, err
	}
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		file.Close()
		return build{}, err
	}
	return build{content: io.NewSectionReader(file, 0, size), hash: hex.EncodeToString(hash.Sum(nil))}, nil
}

// find returns the build for a platform. Call wait first.
func (b *Builds) find(platform Platform) (build, error) {
	if found, ok := b.byPlatform[platform]; ok {
		return found, nil
	}
	if err := b.unreadable[platform]; err != nil {
		return build{}, fault.Errorf(fault.CodeAgentBuild, "the agent for %s cannot be read: %w", platform, err).
			WithHint("make it readable, or build it again with `make agents`")
	}
	for _, supported := range supportedPlatforms() {
		if supported.Platform == platform {
			return build{}, fault.Errorf(fault.CodeAgentBuild, "the machine is %s, and there is no %s",
				platform, filepath.Join(b.dir, platform.buildName())).
				WithHint("`make agents` builds the agent for every platform")
		}
	}
	return build{}, fault.Errorf(fault.CodeAgentBuild, "the machine is %s, for which there is no agent", platform).
		WithHint("the agent runs on Linux and macOS, on amd64 and arm64")
}
