package agent

import (
	"context"
	"os"
	"path/filepath"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

const maxTransferID = 128

// retiredByFile names the transfer that retired a project: the only one that may still be finished.
func (a *Agent) retiredByFile(projectID string) string {
	return filepath.Join(a.machine.StateDir, "retirements", projectID)
}

// retire keeps a project from ever starting again by itself or by mistake. It
// runs while the home is held, and before the copy is published: a crash between
// the two leaves no copy that can trade, where the other order would leave two.
func (a *Agent) retire(ctx context.Context, project api.SourceProject, transferID string, watch api.Watcher) error {
	selection := registered(project.Key)
	err := file.Write(a.retiredByFile(project.ProjectID), []byte(transferID))
	if err == nil {
		_, err = a.changeSetting(ctx, api.SettingChange{SettingsScope: api.SettingsScope{Selection: selection}, Key: "retired", Value: new("true")}, watch)
	}
	if err != nil {
		return fault.Wrap(err, "project %s could not be retired, so its copy was not published", project.Key)
	}
	// A service would not start a retired project in any case, so a failure here does not hold the copy back.
	runtime, err := a.runtime(ctx, selection, api.Overrides{}, watch)
	if err == nil {
		_, err = runtime.DisableService(ctx)
	}
	if err != nil {
		watch.Notice(fault.AsError(err).Advice, "the service of project %s could not be disabled: %v", project.Key, err)
	}
	return nil
}

// concludeRetirement follows a transfer that retired its source, and then ended with failure or nil.
func (a *Agent) concludeRetirement(project api.SourceProject, failure error, watch api.Watcher) {
	if failure == nil {
		// With the copy made, not even this transfer may make another.
		_ = os.Remove(a.retiredByFile(project.ProjectID))
		return
	}
	watch.Notice(fault.Advice{Hint: "the same command finishes the transfer"}, "project %s is retired already, and its copy may not have been published", project.Key)
}

// readRetirement reads the configuration afresh.
func (a *Agent) readRetirement(ctx context.Context, selection api.Selection, into *api.HomeScan) error {
	launch, err := a.registry.Resolve(ctx, selection, api.Overrides{})
	if into.Retired = launch.Retired.Value; into.Retired {
		id, _ := file.Read(a.retiredByFile(launch.ID), maxTransferID) // there is none if the user retired it
		into.RetiredBy = string(id)
	}
	return err
}
