package fleet

import "alicectl/agent/api"

// versionOf is the version that a project is on. A Runtime's own word counts unless the project is on an installed release.
func versionOf(status api.Status) string {
	release := status.Release
	switch {
	case release != nil && release.UpdatingTo != "":
		return release.Version + " -> " + release.UpdatingTo
	case status.Class == api.ClassAbsent && release == nil:
		return ""
	case release == nil:
		return status.ProductVersion
	case status.Class == api.ClassAbsent, status.ProductVersion == api.Unknown:
		return release.Version
	}
	if id, named := api.ParseReleaseName(release.Name); named && id.Identity == status.Provider.ContentIdentity {
		return release.Version
	}
	return status.ProductVersion
}

// ReleaseText is a project's release in a line, or "" if it has none.
func ReleaseText(release *api.ProjectRelease) string {
	switch {
	case release == nil:
		return ""
	case release.UpdatingTo != "":
		return release.Version + " (being moved to " + release.UpdatingTo + ")"
	case release.Previous != "":
		return release.Version + " (rollback goes to " + release.Previous + ")"
	default:
		return release.Version
	}
}

// UpdateRefusal says why a project cannot be updated, or is "".
func UpdateRefusal(project api.ProjectStatus) string {
	switch status := project.Status; {
	case project.Retired:
		return "it is retired"
	case status.Release == nil:
		return "it has not run OpenAlice"
	case status.Class == api.ClassAbsent:
		return ""
	case status.Provider.Kind.IsOurs():
		return "it runs provider " + string(status.Provider.Kind)
	case status.Owner != nil && status.Owner.Mode == api.ModeForeground:
		return "it runs in the foreground"
	case status.Surface() == api.SurfaceWork:
		return "" // an update waits for that work
	default:
		return stopRefusal(status)
	}
}
