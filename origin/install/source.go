// Package install gets native releases of OpenAlice onto machines. Resolve finds out which release is meant, and Stage
// puts it on each machine, downloading it once for each platform. Nothing else in alicectl asks the download server.
// Surfaces make these changes through the operations of package op.
package install

import (
	"context"
	"errors"
	"io/fs"
	"regexp"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/archive"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/registry/file"
)

// Wanted is a release as the user named it. The zero value is the newest stable release.
type Wanted struct {
	Version string
	// Channel alone means its newest release. With a Version or an Archive, it is the channel that the install then follows.
	Channel api.Channel
	// Archive is a file on this machine: OpenAlice's archive, or its npm package.
	Archive string
}

// Source is one release, and where its archives come from.
type Source struct {
	Version string
	Channel api.Channel
	// NotesURL is the page of the release notes, if a channel named one.
	NotesURL string

	installerURL string
	// given is the user's own file, which serves only its platform. Without one, the rest is set.
	given  *local
	server server
	cache  cache
	// dev is the manifest of a dev build, which has its checksums.
	dev *manifest
}

// Is reports whether an installed release is the source's: the very build of a given archive or of the dev channel, or else its version.
func (s *Source) Is(release api.ReleaseID) bool {
	if s.given != nil {
		return s.given.ReleaseID == release
	}
	return s.Version == release.Version && (s.dev == nil || s.Identity(release.Platform) == release.Identity)
}

// local is an archive on this machine that has been checked.
type local struct {
	api.ReleaseArchive
	path string
}

// Check refuses a request that cannot name a release. It does no I/O.
func (w Wanted) Check() error {
	version := strings.TrimPrefix(w.Version, "v")
	switch {
	case w.Version == "":
		return nil
	case !api.IsVersion(version):
		return fault.Errorf(fault.CodeUsage, "%.80q is not a version, such as 0.94.0 or 0.95.0-beta.1", w.Version).
			WithHint("leave it out for the newest stable release; --channel takes a channel, and --archive a file")
	case w.Channel == api.ChannelDev && w.Archive == "":
		return fault.Errorf(fault.CodeUsage, "the dev channel has only its newest build, so it takes no version")
	}
	return checkChannel(w.Channel, version, fault.CodeUsage)
}

// checkChannel fails if the channel could not have that version.
func checkChannel(channel api.Channel, version string, code fault.Code) error {
	forms := map[api.Channel]string{api.ChannelStable: `^[\d.]+$`, api.ChannelBeta: `^[\d.]+-beta(\.[1-9]\d*)?$`}
	if form, isOrdered := forms[channel]; isOrdered && !regexp.MustCompile(form).MatchString(version) {
		return fault.Errorf(code, "%s is not a version of the %s channel", version, channel)
	}
	return nil
}

// Resolve finds the version that is wanted. It checks a given archive, asks the download server for the newest
// version of a channel, and otherwise does no I/O. It downloads no release.
func Resolve(ctx context.Context, o *origin.Origin, wanted Wanted, watch api.Watcher) (*Source, error) {
	if err := wanted.Check(); err != nil {
		return nil, err
	}
	source := &Source{Version: strings.TrimPrefix(wanted.Version, "v"), Channel: wanted.Channel, server: server{getenv: o.Getenv}}
	installer, err := source.server.address(envInstaller, defaultInstaller)
	if err != nil {
		return nil, err
	}
	source.installerURL = shown(installer) // it is written to a file on each machine
	if wanted.Archive != "" {
		err = source.useFile(ctx, o, wanted.Archive, watch)
	} else {
		err = source.useServer(ctx, o, watch)
	}
	if err != nil {
		return nil, err
	}
	return source, nil
}

func (s *Source) useServer(ctx context.Context, o *origin.Origin, watch api.Watcher) error {
	var err error
	if s.cache, err = openCache(o); err != nil || s.Version != "" {
		return err
	}
	if s.Channel == "" {
		s.Channel = api.ChannelStable
	}
	watch.Stage("asking for the newest %s release", s.Channel)
	newest, err := s.server.newest(ctx, s.Channel)
	if err != nil {
		return err
	}
	s.Version, s.NotesURL = newest.Version, newest.NotesURL
	if s.Channel == api.ChannelDev {
		s.dev = &newest
	}
	return nil
}

func (s *Source) useFile(ctx context.Context, o *origin.Origin, name string, watch api.Watcher) error {
	path, err := o.LocalPath(name)
	if err != nil {
		return err
	}
	watch.Stage("checking %s", name)
	found, err := checkFile(ctx, path)
	if err == nil {
		err = checkBeside(found)
	}
	if err != nil {
		return fault.Wrap(err, "%s cannot be installed", name)
	}
	if s.Version != "" && s.Version != found.Version {
		return fault.Errorf(fault.CodeUsage, "%s holds OpenAlice %s, not %s", name, found.Version, s.Version)
	}
	s.Version, s.given = found.Version, &found
	return checkChannel(s.Channel, s.Version, fault.CodeUsage)
}

func checkFile(ctx context.Context, path string) (local, error) {
	content, _, err := file.Open(path, archive.MaxBytes)
	if fault.CodeOf(err) == api.CodeHomeFile {
		err = fault.Errorf(api.CodeArchive, "it is not a regular file")
	}
	if err != nil {
		return local{}, err
	}
	defer content.Close()
	found, err := archive.Check(ctx, content)
	return local{ReleaseArchive: found, path: path}, err
}

// checkBeside compares an archive with the checksum file that OpenAlice publishes, if the user has put that beside it.
func checkBeside(found local) error {
	path := found.path + checksumSuffix
	text, err := file.Read(path, maxAnswer)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if sum := parseChecksum(text); sum != found.SHA256 {
		return fault.Errorf(api.CodeArchive, "its SHA-256 is %s, which is not the one in %s", found.SHA256, path).WithHint("download both again")
	}
	return nil
}

// parseChecksum reads a line of sha256sum. It is "" for anything else.
func parseChecksum(text []byte) string {
	fields := strings.Fields(strings.ToLower(string(text)))
	if len(fields) == 0 || !api.IsSHA256(fields[0]) {
		return ""
	}
	return fields[0]
}

// Identity is the content identity on that platform of a given file or a dev build. That of any other is "" until it is downloaded.
func (s *Source) Identity(platform string) string {
	if s.given != nil {
		return s.given.Identity
	}
	if s.dev != nil {
		for _, target := range s.dev.Targets {
			if target.OS+"-"+target.Arch == platform {
				return target.Identity
			}
		}
	}
	return ""
}
