package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/home/statefile"
	"alicectl/registry"
	"alicectl/registry/file"
)

// A project may move back into a home that it has left. That retired home, its ancestor, is kept beside the new one.

// maxLineage is how many earlier homes a receipt remembers.
const maxLineage = 100

func readReceipt(dir string) (receipt api.TransferReceipt, found bool) {
	err := statefile.ReadJSON(filepath.Join(dir, receiptName), home.MaxConfigSize, &receipt)
	return receipt, err == nil
}

// lineageOf is the ids of the homes that one with this receipt has come from.
func lineageOf(receipt api.TransferReceipt) []string {
	if receipt.SourceProjectID == "" {
		return nil
	}
	lineage := append([]string{receipt.SourceProjectID}, receipt.Ancestors...)
	return lineage[:min(len(lineage), maxLineage)]
}

// isAncestor reports whether the home with that id and role was retired in favour of the project that is moving.
// An id stands only for a path, so the home's own record of where its accounts went must agree.
func isAncestor(id string, role api.Role, move api.Move) bool {
	switch successor := role.Successor(); {
	case role.Retired == nil || move.From == api.Place{}:
		return false
	case successor == move.From:
		return true
	case successor == api.Place{}:
		return slices.Contains(move.Lineage, id)
	default:
		return slices.Contains(move.Lineage, id) &&
			(successor.Home == move.From.Home || slices.Contains(move.Lineage, registry.ProjectID(successor.Home)))
	}
}

// asideRecord names, from just before an ancestor is set aside until the new home is registered, where it goes.
func asideRecord(dir string) string { return filepath.Join(stagingDir(dir), asideName) }

// inspectAncestor reports whether the claimed home may be replaced, and what is in the way of that.
func (r Receiver) inspectAncestor(ctx context.Context, claim registry.Claim) (replaces bool, blocker *fault.Error) {
	if r.Runtimes == nil {
		return false, nil
	}
	if !file.MayExist(claim.Home) {
		return claim.Registered && file.MayExist(asideRecord(claim.Home)), nil
	}
	role, active, err := r.Runtimes.Occupant(ctx, api.Selection{Home: claim.Home})
	if err != nil || !isAncestor(registry.ProjectID(claim.Home), role, r.Move) {
		return false, nil //nolint:nilerr // a home that cannot be examined is refused as any other that is occupied
	}
	var own, above unix.Stat_t
	switch {
	case active:
		return true, fault.Errorf(api.CodeDestHome, "the retired home %s is in use", claim.Home).WithHint("stop what runs in it")
	case unix.Stat(claim.Home, &own) == nil && unix.Stat(filepath.Dir(claim.Home), &above) == nil && own.Dev != above.Dev:
		return true, fault.Errorf(api.CodeDestHome, "the retired home %s is a mount point, and cannot be set aside", claim.Home).
			WithHint("choose another --to-project and --to-home")
	default:
		return true, nil
	}
}

// checkAgain fails if the destination is no longer free, as when its retirement has been undone during the copy.
func (s *stage) checkAgain(ctx context.Context) error {
	claim, err := s.Registry.CheckDestination(ctx, s.Destination)
	if err != nil {
		return err
	}
	var blockers []*fault.Error
	if s.replaces, blockers = s.inspectPlace(ctx, claim); len(blockers) > 0 {
		return blockers[0]
	}
	if s.replaces && file.MayExist(claim.Home) {
		return s.Runtimes.KeepRole(ctx, api.Selection{Home: claim.Home})
	}
	return nil
}

// setAncestorAside frees the home's path.
func (s *stage) setAncestorAside() error {
	final := s.receipt.DestinationHome
	if !s.replaces || !file.MayExist(final) {
		return nil
	}
	aside := final + ".retired-" + time.Now().UTC().Format("20060102T150405.000Z")
	if err := file.Write(asideRecord(final), []byte(aside)); err != nil {
		return err
	}
	if err := os.Rename(final, aside); err != nil {
		return fault.Errorf(api.CodeDestHome, "the retired home cannot be set aside: %w", err)
	}
	return nil
}

// ancestorAside is where this transfer has put the home's ancestor, or "".
func (s *stage) ancestorAside() string {
	aside, _ := file.Read(asideRecord(s.receipt.DestinationHome), 2*unix.PathMax) // most transfers replace nothing
	return string(aside)
}

// keepInstallation moves to the new home what belongs to this machine: OpenAlice's own programs, which share the default home, and its Broker Packs.
func (s *stage) keepInstallation() {
	aside, final := s.ancestorAside(), s.receipt.DestinationHome
	if aside == "" {
		return
	}
	for _, name := range append(installationPaths(aside), ancestorPacks(aside, final)...) {
		from, to := filepath.Join(aside, name), filepath.Join(final, name)
		if !file.MayExist(from) {
			continue
		}
		err := file.MakeDir(filepath.Dir(to))
		if err == nil && file.MayExist(to) {
			err = fmt.Errorf("the project has brought its own %s", name)
		}
		if err == nil {
			err = os.Rename(from, to)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.Watch.Important(fault.Advice{Hint: "move it to " + to}, "%s belongs to this machine's OpenAlice, and is still there: %v", from, err)
		}
	}
}
