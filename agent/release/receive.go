package release

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"alicectl/agent/api"
	"alicectl/agent/api/archive"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

// scratchPrefix begins the names of our files in cli/staging, which OpenAlice's installer uses too.
const scratchPrefix = "alicectl-"

// Connect runs use on a connection to the origin.
type Connect func(use func(pipe io.ReadWriter) error) error

// Receive puts a release into cli/releases, and leaves the pointer alone. It connects only if it needs the archive, and
// unpacks that while it arrives. The release appears whole or not at all. What arrived before a cut is kept for the next attempt.
func (s Store) Receive(ctx context.Context, params api.ReceiveReleaseParams, connect Connect) (api.StageOutcome, error) {
	if err := checkParams(params); err != nil {
		return "", err
	}
	if err := s.checkMachine(); err != nil {
		return "", err
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return "", explainFullDisk(err)
	}
	defer unlock()
	if s.Verify(ctx, params.Archive.Name()) == nil {
		return api.ReleasePresent, s.clearScratch("")
	}
	partial := scratchPrefix + params.Archive.SHA256 + ".part"
	if err := s.clearScratch(partial); err != nil {
		return "", err
	}
	outcome, err := s.receive(ctx, params, s.path("staging", partial), connect)
	// After any other failure the same bytes would fail again, or fill the disk.
	if code := fault.CodeOf(err); code != api.CodeTransferCut && code != fault.CodeCancelled {
		partial = ""
	}
	if clearErr := s.clearScratch(partial); clearErr != nil {
		s.Watch.Notice(fault.Advice{Hint: "the next install removes them"}, "temporary files are left: %v", clearErr)
	}
	return outcome, explainFullDisk(err)
}

func checkParams(params api.ReceiveReleaseParams) error {
	release := params.Archive
	id, _ := api.ParseReleaseName(release.Name())
	installer, err := url.Parse(params.InstallerURL)
	switch {
	case id != release.ReleaseID || !api.IsSHA256(release.SHA256) || !api.IsSHA256(release.ArtifactSHA256):
		return fault.Errorf(fault.CodeUsage, "the release has no valid name or checksum")
	case release.Bytes < 1 || release.Bytes > archive.MaxBytes || release.UnpackedBytes < 0:
		return fault.Errorf(fault.CodeUsage, "the release has no valid size")
	case !slices.Contains([]api.Channel{"", api.ChannelStable, api.ChannelBeta, api.ChannelDev}, params.Channel):
		return fault.Errorf(fault.CodeUsage, "%.40q is not a channel", params.Channel)
	case err != nil || (installer.Scheme != "https" && installer.Scheme != "http"):
		return fault.Errorf(fault.CodeUsage, "the installer's address is not an http or https URL")
	case release.Platform != Platform():
		return fault.Errorf(api.CodePlatform, "the release is for %s, and the machine is %s", release.Platform, Platform())
	}
	return nil
}

func explainFullDisk(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fault.Errorf(api.CodeNoSpace, "the disk is full: %w", err).WithHint("make room, and run the same command again")
	}
	return err
}

// clearScratch removes our files from cli/staging, but for keep. It needs the lock, under which they are all abandoned.
func (s Store) clearScratch(keep string) error {
	entries, _ := os.ReadDir(s.path("staging")) // there may be none yet
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, scratchPrefix) && name != keep {
			if err := os.RemoveAll(s.path("staging", name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// makeScratch makes a directory on the same disk as the releases, and outside theirs.
func (s Store) makeScratch(name string) (string, error) {
	dir := s.path("staging", scratchPrefix+name)
	return dir, file.MakeDir(dir)
}

func (s Store) receive(ctx context.Context, params api.ReceiveReleaseParams, partial string, connect Connect) (api.StageOutcome, error) {
	want := params.Archive
	var held int64
	if info, err := os.Stat(partial); err == nil {
		held = min(info.Size(), want.Bytes)
	}
	if err := s.checkRoom(want.Bytes - held + want.UnpackedBytes); err != nil {
		return "", err
	}
	tree, err := s.makeScratch("release")
	if err != nil {
		return "", err
	}
	err = connect(func(pipe io.ReadWriter) error {
		return file.WhileSyncing(ctx, tree, func() error { return s.unpack(ctx, pipe, want, partial, held, tree) })
	})
	if err != nil {
		return "", err
	}
	// Nothing more is needed from the origin, so the install now runs to its end.
	ctx = context.WithoutCancel(ctx)
	s.Watch.Stage("trying OpenAlice %s", want.Version)
	home, err := s.makeScratch("home")
	if err != nil {
		return "", err
	}
	if err := s.try(ctx, executable(tree), home); err != nil {
		return "", err
	}
	return s.publish(ctx, params, tree)
}

// unpack reads the bytes that are held from the partial file, and the rest from the origin, adding them to that file.
func (s Store) unpack(ctx context.Context, pipe io.ReadWriter, want api.ReleaseArchive, partial string, held int64, tree string) error {
	kept, err := os.OpenFile(partial, os.O_RDWR|os.O_CREATE|os.O_APPEND, file.Private)
	if err != nil {
		return err
	}
	defer kept.Close()
	into, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer into.Close()
	if err := binary.Write(pipe, binary.BigEndian, held); err != nil {
		return err
	}
	meter := api.NewMeter(s.Watch, api.Totals{Bytes: want.Bytes})
	meter.Add(held)
	rest := io.TeeReader(&exactly{from: pipe, left: want.Bytes - held}, io.MultiWriter(kept, &meter))
	got, err := archive.Unpack(ctx, io.MultiReader(io.NewSectionReader(kept, 0, held), rest), into)
	switch {
	case fault.CodeOf(err) == api.CodeArchive:
		return fault.Wrap(err, "the archive that arrived was refused")
	case err == nil && got != want:
		return fault.Errorf(api.CodeArchive, "the archive that arrived is not the one that was announced: its SHA-256 is %s", got.SHA256)
	}
	return err
}

// exactly reads a number of bytes, and takes an earlier end for a cut connection.
type exactly struct {
	from io.Reader
	left int64
}

func (e *exactly) Read(p []byte) (int, error) {
	if e.left == 0 {
		return 0, io.EOF
	}
	n, err := e.from.Read(p[:min(int64(len(p)), e.left)])
	e.left -= int64(n)
	if err != nil && e.left > 0 {
		return n, fault.Errorf(api.CodeTransferCut, "the upload was cut")
	}
	return n, nil
}

// moveInto renames a file or a directory, and makes the directories above its new name.
func moveInto(from, to string) error {
	if err := file.MakeDir(filepath.Dir(to)); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return file.Sync(filepath.Dir(to))
}
