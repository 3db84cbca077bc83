package transfer

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/snapshot"
	"alicectl/registry/file"
)

// settingsFile, with offMark, holds the project's settings that are switched off.
const settingsFile = "settings"

func (r Receiver) trusts(found api.Runnable) bool {
	return r.Move.TrustAll || slices.Contains(r.Move.Trusted, found)
}

// findUntrusted returns the staged files in which something must be switched off, and all that is found in them.
func (s *stage) findUntrusted(ctx context.Context, entries []api.Entry) (files []runnableFile, all []api.Runnable, err error) {
	if s.Move.TrustAll {
		return nil, nil, nil
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry api.Entry) bool { return !mayRun(entry) })
	finder := runnableFinder{Source{Environ: s.Environ}, []string{s.Source.Home, s.RealHome, s.receipt.DestinationHome}, s.trusts}
	files = make([]runnableFile, len(entries))
	err = inParallel(ctx, len(entries), func(ctx context.Context, i int, _ []byte) (err error) {
		if files[i], err = finder.inspect(ctx, entries[i], filepath.Join(s.root.Name(), s.names.onDisk(entries[i].Path))); err != nil {
			return fault.Wrap(err, "the destination cannot check %s for programs", entries[i].Path)
		}
		return nil
	})
	files = slices.DeleteFunc(files, func(f runnableFile) bool { return len(f.found) == 0 })
	for _, f := range files {
		all = append(all, f.found...)
	}
	return files, all, err
}

// switchOff gives each file that would run something another name, and leaves in its place what is harmless in it.
func (s *stage) switchOff(ctx context.Context) error {
	if s.restoring {
		return s.keepSettingsOff()
	}
	files, found, err := s.findUntrusted(ctx, s.entries)
	if err != nil {
		return err
	}
	for _, f := range files {
		name := s.names.onDisk(f.name)
		if !file.MayExist(filepath.Join(s.root.Name(), name)) {
			continue // it is a link that the disk cannot hold
		}
		if err := s.root.Rename(name, s.offName(name)); err != nil {
			return err
		}
		if f.without == nil {
			continue
		}
		if err := s.root.WriteFile(name, f.without, file.Private); err != nil {
			return err
		}
	}
	for _, dir := range s.untrustedInstallationDirs() {
		if err := s.root.Rename(dir, s.offName(dir)); err != nil {
			return err
		}
		found = append(found, api.Runnable{Kind: api.ProjectSetting, Path: dir})
	}
	for _, setting := range s.settingsOff {
		off, _ := runnableSetting(setting)
		found = append(found, off)
	}
	s.switchedOff = found[:min(len(found), maxWithheld)]
	_, err = s.writeSettingsOff()
	return err
}

// writeSettingsOff returns the file's name in the home, or "" if none is needed.
func (s *stage) writeSettingsOff() (string, error) {
	if len(s.settingsOff) == 0 {
		return "", nil
	}
	content, err := json.MarshalIndent(s.settingsOff, "", "  ")
	if err != nil {
		return "", err
	}
	name := s.offName(settingsFile)
	return name, s.root.WriteFile(name, append(content, '\n'), file.Private)
}

// untrustedInstallationDirs are those that an untrusted source has filled, where OpenAlice keeps what it runs or the user's PATH may lead.
// In a home that is not also an installation's, they are only the user's.
func (s *stage) untrustedInstallationDirs() []string {
	final := s.receipt.DestinationHome
	if s.Move.TrustAll || (!hasInstallation(final) && filepath.Base(final) != ".openalice") {
		return nil
	}
	return slices.DeleteFunc(strings.Fields(sourcesDir+" "+sharedDirs), func(dir string) bool { return !file.MayExist(filepath.Join(s.root.Name(), dir)) })
}

// offName is one that is free, since an earlier move may have switched off a file of the same name.
func (s *stage) offName(name string) string {
	free := name + offMark
	for n := 2; n < maxSubstitutes && file.MayExist(filepath.Join(s.root.Name(), free)); n++ {
		free = fmt.Sprint(name, offMark, ".", n)
	}
	return free
}

// linkTravels reports whether a link in a transferred home leads to something in the new home.
func (r relocation) linkTravels(name, target string) bool {
	if !filepath.IsAbs(target) {
		return snapshot.StaysInside(name, target)
	}
	_, outside := r.follow(".", target)
	return !outside
}

// checkLinks keeps another machine from pointing the new home at this one's files.
func (s *stage) checkLinks() error {
	for _, entry := range s.entries {
		if entry.Kind == api.KindSymlink && !s.restoring && !s.relocation.linkTravels(entry.Path, entry.LinkTarget) {
			return refused("the link %q may lead out of the home", entry.Path)
		}
	}
	return nil
}
