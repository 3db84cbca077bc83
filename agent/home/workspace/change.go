package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home/issue"
	"alicectl/registry/jsontree"
)

// OpenAlice's limits on what names a Workspace, and ours on a reason.
const (
	maxTag         = 33
	maxDisplayName = 120
	maxDescription = 1000
	maxReason      = 1000
	// maxDirtyFiles bounds the uncommitted paths that a handoff lists.
	maxDirtyFiles = 200
)

// Create makes an active Workspace: a git repository with one commit.
func (s Store) Create(ctx context.Context, tag string, metadata Metadata) (Workspace, error) {
	metadata.DisplayName = strings.TrimSpace(metadata.DisplayName)
	metadata.Description = strings.TrimSpace(metadata.Description)
	badName := checkLength("name", metadata.DisplayName, maxDisplayName)
	badDescription := checkLength("description", metadata.Description, maxDescription)
	if err := cmp.Or(checkTag(tag), badName, badDescription); err != nil {
		return Workspace{}, err
	}
	t, err := s.open()
	if err != nil {
		return Workspace{}, err
	}
	if err := t.checkTagFree(tag); err != nil {
		return Workspace{}, err
	}
	id := tag + "-" + strings.ToLower(rand.Text()[:8])
	staged := filepath.Join(s.stagingRoot(), id)
	// The registry is saved first because OpenAlice will not start on Workspaces that have none.
	if err := s.run(t.registry.Save, func() error { return s.makeRepository(ctx, staged, tag, metadata) }); err != nil {
		return Workspace{}, err
	}
	record := t.record(id)
	record.SetText("id", id)
	record.SetText("tag", tag)
	record.SetText("activeDir", filepath.Join(s.activeRoot(), id))
	record.SetText("createdAt", api.Timestamp(time.Now()))
	record.SetText("departedDir", staged)
	created, err := t.begin(record, Restoring)
	if err == nil {
		_ = t.clearStaging() // what it leaves, the next change or start removes
	}
	return created, err
}

func checkTag(tag string) error {
	if tag == "" || len(tag) > maxTag || strings.Trim(tag, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" || tag[0] == '-' ||
		tag[0] == '_' {
		return fault.Errorf(api.CodeInvalid, "a tag is up to %d lower-case letters from a to z, digits, - and _, not %q", maxTag, tag).
			WithHint("put any other text in --name")
	}
	return nil
}

// checkLength counts as JavaScript does.
func checkLength(what, text string, limit int) error {
	if len(utf16.Encode([]rune(text))) > limit {
		return fault.Errorf(api.CodeInvalid, "the %s is over the limit of %d characters", what, limit)
	}
	return nil
}

func (t *tables) checkTagFree(tag string) error {
	registered := slices.ContainsFunc(t.registry.Rows, func(row jsontree.Node) bool { return row.Text("tag") == tag })
	arriving := slices.ContainsFunc(t.catalog.Rows, func(row jsontree.Node) bool {
		return row.Text("tag") == tag && Lifecycle(row.Text("lifecycle")) == Restoring
	})
	if registered || arriving {
		return fault.Errorf(api.CodeConflict, "an active Workspace already has the tag %s", tag).
			WithHint("choose another tag, or offboard that Workspace")
	}
	return nil
}

// handoff is what a Workspace left unfinished. No Session can have worked in
// one that is offboarded here, but OpenAlice expects the members.
type handoff struct {
	PreparedAt        string   `json:"preparedAt"`
	Reason            string   `json:"reason"`
	DirtyFiles        []string `json:"dirtyFiles"`
	OpenIssueIDs      []string `json:"openIssueIds"`
	ScheduledIssueIDs []string `json:"scheduledIssueIds"`
	ResumeIDs         []string `json:"resumeIds"`
	SessionRecords    int      `json:"sessionRecords"`
}

// Offboard moves a Workspace among the departed, with all its files, and frees its tag.
func (s Store) Offboard(ctx context.Context, name, reason string) (Workspace, error) {
	reason = cmp.Or(strings.TrimSpace(reason), "No reason was given")
	if err := checkLength("reason", reason, maxReason); err != nil {
		return Workspace{}, err
	}
	found, err := s.Find(name, Active, Offboarding)
	switch {
	case err != nil || found.Lifecycle == Departed:
		return found, err
	case found.Lifecycle == Offboarding:
		return s.resume(found.ID)
	}
	if err := s.CheckWritable(found); err != nil {
		return Workspace{}, err
	}
	left, err := s.prepareHandoff(ctx, found.Dir, reason)
	if err != nil {
		return Workspace{}, err
	}
	t, err := s.open()
	if err != nil {
		return Workspace{}, err
	}
	record := t.recordForOffboarding(found.ID)
	record.SetText("departedDir", filepath.Join(s.departedRoot(), filepath.Base(found.Dir)))
	record.SetText("reason", reason)
	if err := jsontree.SetEncoded(record, "handoff", left); err != nil {
		return Workspace{}, err
	}
	return t.begin(record, Offboarding)
}

func (s Store) prepareHandoff(ctx context.Context, dir, reason string) (handoff, error) {
	left := handoff{
		PreparedAt: api.Timestamp(time.Now()), Reason: reason, DirtyFiles: s.dirtyFiles(ctx, dir),
		OpenIssueIDs: []string{}, ScheduledIssueIDs: []string{}, ResumeIDs: []string{},
	}
	issues, _, err := issue.In(dir).List(ctx)
	for _, one := range issues {
		if one.Open() {
			left.OpenIssueIDs = append(left.OpenIssueIDs, one.ID)
		}
		if one.Open() && one.When != nil {
			left.ScheduledIssueIDs = append(left.ScheduledIssueIDs, one.ID)
		}
	}
	return left, err
}

// Restore makes a departed Workspace active again, where it was.
func (s Store) Restore(name string) (Workspace, error) {
	found, err := s.Find(name, Departed, Restoring)
	switch {
	case err != nil || found.Lifecycle == Active:
		return found, err
	case found.Lifecycle == Restoring:
		return s.resume(found.ID)
	case found.Lifecycle != Departed:
		return Workspace{}, fault.Errorf(api.CodeConflict, "Workspace %s is %s, and only a departed one can be restored",
			found.Tag, found.Lifecycle)
	}
	t, err := s.open()
	if err != nil {
		return Workspace{}, err
	}
	if err := t.checkTagFree(found.Tag); err != nil {
		return Workspace{}, err
	}
	return t.begin(t.record(found.ID), Restoring)
}
