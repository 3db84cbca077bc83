package snapshot

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"alicectl/agent/api"
)

// Matches reports whether a pattern that has passed api.CheckExclude names an entry. As in .gitignore, a pattern
// with a slash before its end is a path from the home, any other is a name at any depth, and a last slash asks for a directory.
func Matches(pattern string, item Item) bool {
	pattern, wantsDirectory := strings.CutSuffix(pattern, "/")
	if wantsDirectory && item.Kind != api.KindDirectory {
		return false
	}
	if !strings.Contains(pattern, "/") {
		return doublestar.MatchUnvalidated(pattern, path.Base(item.Path))
	}
	return doublestar.MatchUnvalidated(strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/"), item.Path)
}

// IsNeeded reports whether a copy would be broken without an entry, so that no pattern may exclude it.
// A pattern such as data or *.json is meant for a Workspace's files, and one such as logs is not meant for git's.
func IsNeeded(item Item) bool {
	isState := parent(item.Path) == "workspaces/state" && path.Ext(item.Path) == ".json"
	return item.InGit != "" || isState || (HoldsState(item.Path) && (parent(item.Path) != tradingDir || isVital(item)))
}
