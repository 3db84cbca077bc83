package transfer

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home/issue"
	"alicectl/agent/snapshot"
	"alicectl/registry/file"
)

// Transforms that are named only for a file that they change.
const (
	maskSecrets  = "mask-secrets"
	rewriteOwner = "rewrite-issue-owner"
)

// editorOf is what changes a file on its way, or nil, and the name of that change. Its ErrLeaveOut has been counted.
func (w *walker) editorOf(ctx context.Context, item snapshot.Item) (snapshot.Editor, string) {
	edit, transform := w.transformOf(ctx, item)
	mask := maskOf(item)
	if !w.source.Packing.WithoutCredentials || mask == nil || slices.Contains(w.unreadable, item.Path) {
		return edit, transform
	}
	if transform == "" {
		transform = maskSecrets
	}
	return func(original []byte) (content []byte, err error) {
		content = original
		if edit != nil {
			if content, err = edit(original); err != nil {
				return nil, err
			}
		}
		if content, err = mask(content); err != nil {
			w.note("%s cannot be searched for secrets, and is left out", item.Path)
			w.exclude(ctx, credentialPlane, item)
			return nil, snapshot.ErrLeaveOut
		}
		if edit != nil || !bytes.Equal(content, original) {
			w.report.Masked = addOnce(w.report.Masked, item.Path)
		}
		return content, nil
	}, transform
}

func (w *walker) transformOf(ctx context.Context, item snapshot.Item) (snapshot.Editor, string) {
	name, packing := item.Path, w.source.Packing
	strip := func(members ...string) snapshot.Editor {
		return func(content []byte) ([]byte, error) { return w.stripped(item.DiskPath, content, members...) }
	}
	switch {
	case name == vaultFile:
		return strip("credentials", "apiKeys"), "strip-ai-credentials"
	case name == marketFile:
		return strip("providerKeys"), "strip-market-provider-keys"
	case isGitConfig(item.InGit) && packing.WithoutCredentials:
		return func([]byte) ([]byte, error) { return w.gitConfig(ctx, item) }, "portable-git-config"
	case name == registryFile:
		return nil, "workspace-registry-paths"
	case name == catalogFile:
		return nil, "workspace-catalog-paths"
	case !packing.Backup && strings.HasSuffix(path.Dir(name), "/.alice/issues") && path.Ext(name) == ".md" && item.Size <= issue.MaxSize:
		return func(content []byte) ([]byte, error) { return w.reassigned(name, content) }, rewriteOwner
	default:
		return nil, ""
	}
}

// backupEditor leaves out a file that cannot be edited, which makes the backup incomplete.
func (w *walker) backupEditor(ctx context.Context, item snapshot.Item) snapshot.Editor {
	edit, _ := w.editorOf(ctx, item)
	if edit == nil {
		return nil
	}
	return func(content []byte) ([]byte, error) {
		content, err := edit(content)
		if err != nil && !errors.Is(err, snapshot.ErrLeaveOut) {
			w.missed.Add(item.Path, err.Error())
			err = snapshot.ErrLeaveOut
		}
		return content, err
	}
}

// transferEditor notes how a file is changed on its way. One that cannot be edited fails the pass.
func (w *walker) transferEditor(ctx context.Context, item snapshot.Item) snapshot.Editor {
	edit, transform := w.editorOf(ctx, item)
	if edit == nil {
		if transform != "" {
			w.transforms[item.Path] = transform
		}
		return nil
	}
	return func(original []byte) ([]byte, error) {
		content, err := edit(original)
		if !bytes.Equal(content, original) || (transform != maskSecrets && transform != rewriteOwner) {
			w.transforms[item.Path] = transform
		}
		return content, err
	}
}

// tryEdit finds, for a plan, what editing a file would. It reports whether the file travels.
func (w *walker) tryEdit(ctx context.Context, item snapshot.Item) bool {
	edit := w.transferEditor(ctx, item)
	if edit == nil {
		return true
	}
	content, err := file.Read(item.DiskPath, snapshot.MaxEdited)
	if err == nil {
		_, err = edit(content)
	}
	if err != nil && !errors.Is(err, snapshot.ErrLeaveOut) && !errors.Is(err, fs.ErrNotExist) {
		w.block(fault.AsError(err))
	}
	return err == nil
}

func (w *walker) gitConfig(ctx context.Context, item snapshot.Item) ([]byte, error) {
	settings, err := w.source.readGitConfig(ctx, item.DiskPath)
	w.report.Masked = addOnce(w.report.Masked, item.Path)
	return portableConfig(settings), err
}

// reassigned is an Issue as it travels.
func (w *walker) reassigned(name string, content []byte) ([]byte, error) {
	root, id := strings.TrimSuffix(path.Dir(name), "/.alice/issues"), strings.TrimSuffix(path.Base(name), ".md")
	parsed, invalid := issue.Parse(id, content)
	if runs := invalid == nil && parsed.When != nil; !runs || !parsed.OwnedBySession() || !snapshot.IsWorkspace(root) {
		return content, nil
	}
	owned := api.ScheduledIssue{WorkspaceID: path.Base(root), IssueID: id, Path: name, Assignee: parsed.Assignee}
	if !slices.Contains(w.HomeScan.ScheduledIssues, owned) { // a pass may come by more than once
		w.HomeScan.ScheduledIssues = append(w.HomeScan.ScheduledIssues, owned)
	}
	if w.source.Packing.OwnerPolicy != api.NewThenResume {
		return content, nil
	}
	content, err := issue.Edit(content, issue.Patch{Assignee: issue.NewThenResume})
	if err != nil {
		return nil, fault.Errorf(api.CodeTransform, "%s cannot be given a new owner: %w", name, err)
	}
	return content, nil
}
