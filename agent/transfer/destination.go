package transfer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/release"
	"alicectl/registry"
	"alicectl/registry/file"
)

// stagingDir is beside the home, so that a rename can publish it. Its name
// depends on the home alone, so that a source which has changed still reuses the rest.
func stagingDir(dir string) string {
	sum := sha256.Sum256([]byte(filepath.Base(dir)))
	return filepath.Join(filepath.Dir(dir), fmt.Sprintf(".alicectl-staging-%x", sum[:8]))
}

// Names in a staging directory.
const (
	stagedHome = "home"
	stageLock  = "lock"
	// pendingName is there from when a home is ready until it is registered.
	pendingName = "pending"
	asideName   = "aside"
)

// Inspect says whether a home could arrive, and changes nothing.
func (r Receiver) Inspect(ctx context.Context) (api.DestinationReport, error) {
	claim, err := r.Registry.CheckDestination(ctx, r.Destination)
	if err != nil {
		return api.DestinationReport{}, err
	}
	report := api.DestinationReport{ProjectID: registry.ProjectID(claim.Home), Home: claim.Home, Platform: release.Platform()}
	if receipt, found := readReceipt(claim.Home); found && receipt.DestinationHome == claim.Home && (claim.Registered || len(claim.Obstacles) == 0) {
		report.Arrived = &receipt
	}
	report.Replaces, report.Blockers = r.inspectPlace(ctx, claim)
	if report.Replaces || report.Arrived != nil {
		report.Packs = slices.Sorted(maps.Keys(activePacks(claim.Home)))
	}
	_, report.StagedBytes = measure(ctx, filepath.Join(stagingDir(claim.Home), stagedHome))

	parent := filepath.Dir(claim.Home)
	for !file.MayExist(parent) {
		parent = filepath.Dir(parent)
	}
	space, err := home.Home{Dir: parent}.Space()
	if err := errors.Join(unix.Access(parent+"/.", unix.W_OK|unix.X_OK), err); err != nil {
		report.Blockers = append(report.Blockers, fault.Errorf(api.CodeDestHome, "cannot create a home in %s: %v", parent, err))
	}
	report.FreeBytes = int64(space.Bytes)
	return report, ctx.Err()
}

// inspectPlace finds what has the key or the home already.
func (r Receiver) inspectPlace(ctx context.Context, claim registry.Claim) (replaces bool, blockers []*fault.Error) {
	replaces, blocker := r.inspectAncestor(ctx, claim)
	blockers = slices.DeleteFunc(claim.Obstacles, func(obstacle *fault.Error) bool {
		return replaces && claim.Registered && obstacle.Code == api.CodeDestProject
	})
	if !replaces && file.MayExist(claim.Home) {
		blocker = fault.Errorf(api.CodeDestHome, "%s exists, and will not be overwritten", claim.Home).
			WithHint("choose a --to-home that does not exist yet")
	}
	if blocker != nil {
		blockers = append(blockers, blocker)
	}
	return replaces, blockers
}

// InspectMove is Inspect, which also says whether the project could be started without its own settings.
func (r Receiver) InspectMove(ctx context.Context) (api.DestinationReport, error) {
	report, err := r.Inspect(ctx)
	if err != nil || len(report.Blockers) > 0 {
		return report, err
	}
	if err := r.checkStart(ctx, report.Home, nil); err != nil {
		report.Blockers = append(report.Blockers, fault.AsError(err))
	}
	return report, ctx.Err()
}

func explainFullDisk(err error) error {
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return fault.Errorf(api.CodeNoSpace, "the destination's disk is full: %w", err).
			WithHint("make room, and run the same command again")
	}
	return err
}
