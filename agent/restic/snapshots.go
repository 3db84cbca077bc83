package restic

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// The tags of our snapshots.
const (
	tagOurs               = "alicectl"
	tagProject            = "project="
	tagIdentity           = "home="
	tagIncomplete         = "incomplete"
	tagWithoutCredentials = "without-credentials"

	shortID = 8
)

// Snapshot is one of ours. restic does not list its Files and Bytes.
type Snapshot struct {
	api.BackupRecord
	// Identity is as in api.SourceProject.
	Identity string
	// original is the id that it had before its tags were changed, or "".
	original string
}

func (s Snapshot) isRetagged(id string) bool {
	return s.original != "" && strings.HasPrefix(s.original, id)
}

// Stored is what a backup has added to the repository.
type Stored struct {
	ID         string
	AddedBytes int64
	// Unread is why restic could not read some files, or "". The snapshot is then incomplete.
	Unread string
}

// Backup stores those names in dir, which hold those contents, as a snapshot from that host.
// One that is unconfirmed is tagged as incomplete from its first moment, so whatever fails, only Confirm can make it good.
func (r *Repository) Backup(ctx context.Context, dir string, names []string, contents api.Contents, host string, unconfirmed bool) (Stored, error) {
	args := []string{"backup", "--json", "--host=" + host}
	tags := []string{tagOurs, tagProject + contents.Source.Key, tagIdentity + contents.Source.Identity}
	if unconfirmed || !contents.Complete() {
		tags = append(tags, tagIncomplete)
	}
	if contents.WithoutCredentials {
		tags = append(tags, tagWithoutCredentials)
	}
	args = append(args, "--tag="+strings.Join(tags, ","))
	out := &progress{meter: api.NewMeter(r.watch, contents.Totals)}
	err := r.run(ctx, dir, out, append(args, names...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == exitIncomplete && out.ID != "" {
		out.Unread, err = err.Error(), nil
		if !slices.Contains(tags, tagIncomplete) {
			out.ID, err = r.markIncomplete(ctx, out.ID)
		}
	}
	if err == nil && out.ID == "" {
		err = fault.Errorf(api.CodeRepository, "restic did not say which snapshot it had stored in %s", r).WithHint("use restic 0.14 or later")
	}
	return out.Stored, err
}

// markIncomplete keeps a snapshot from counting as good, even after Ctrl+C, and returns the id that it then has.
func (r *Repository) markIncomplete(ctx context.Context, id string) (string, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*lockWait)
	defer cancel()
	marked, _, err := r.setComplete(ctx, id, false)
	if err != nil {
		return id, fault.Wrap(err, "snapshot %s lacks files, and could not be tagged as incomplete", id).WithHint("delete it with restic forget %s", id)
	}
	return marked, nil
}

// Confirm makes a snapshot that was stored unconfirmed a good one. It returns the id that this gives it, and all our snapshots.
func (r *Repository) Confirm(ctx context.Context, id string) (string, []Snapshot, error) {
	confirmed, all, err := r.setComplete(ctx, id, true)
	if err != nil {
		return id, nil, fault.Wrap(err, "snapshot %s is stored, but could not be marked as complete, so it does not count", id)
	}
	return confirmed, all, nil
}

// setComplete goes by the list, since restic exits 0 if it cannot write a tag, and may fail after it has written one.
func (r *Repository) setComplete(ctx context.Context, id string, complete bool) (string, []Snapshot, error) {
	change := "--add"
	if complete {
		change = "--remove"
	}
	tagErr := r.run(ctx, "", io.Discard, "tag", change, tagIncomplete, id)
	all, err := r.Snapshots(ctx)
	for _, one := range all {
		if one.isRetagged(id) && one.Complete == complete {
			return one.Snapshot, all, nil
		}
	}
	return "", nil, cmp.Or(tagErr, err, error(fault.Errorf(api.CodeRepository, "restic did not write the tag in %s", r)))
}

// Forget deletes exactly those snapshots, and the data that no other snapshot needs.
func (r *Repository) Forget(ctx context.Context, ids []string) error {
	for some := range slices.Chunk(ids, 1000) {
		if err := r.run(ctx, "", io.Discard, append([]string{"forget", "--prune"}, some...)...); err != nil {
			return err
		}
	}
	return nil
}

type listedSnapshot struct {
	ID       string    `json:"short_id"`
	Original string    `json:"original"`
	Time     time.Time `json:"time"`
	Hostname string    `json:"hostname"`
	Tags     []string  `json:"tags"`
}

// readListing leaves out what has no id, and the old form of a snapshot whose tags were changed.
func readListing(output []byte) (listed []listedSnapshot, err error) {
	// Some versions first print a line about their cache.
	if err := json.NewDecoder(bytes.NewReader(output[max(bytes.IndexByte(output, '['), 0):])).Decode(&listed); err != nil {
		return nil, err
	}
	retagged := map[string]bool{} // a repository that is append-only keeps such a snapshot in its old form too
	for _, one := range listed {
		retagged[one.Original[:min(len(one.Original), shortID)]] = true
	}
	return slices.DeleteFunc(listed, func(one listedSnapshot) bool { return !isID(one.ID) || retagged[one.ID] }), nil
}

func isID(text string) bool {
	return len(text) == shortID && strings.Trim(text, "0123456789abcdef") == ""
}

// Snapshots lists ours, newest first.
func (r *Repository) Snapshots(ctx context.Context) ([]Snapshot, error) {
	var out bytes.Buffer
	if err := r.run(ctx, "", &out, "snapshots", "--json", "--no-lock", "--tag", tagOurs); err != nil {
		return nil, err
	}
	snapshots, err := parseSnapshots(out.Bytes(), r.String())
	if err != nil {
		return nil, fault.Errorf(api.CodeRepository, "restic's list of the snapshots in %s cannot be read: %w", r, err)
	}
	return snapshots, nil
}

func parseSnapshots(output []byte, location string) ([]Snapshot, error) {
	listed, err := readListing(output)
	var snapshots []Snapshot
	for _, one := range listed {
		snapshot := Snapshot{original: one.Original, BackupRecord: api.BackupRecord{
			CreatedAt: one.Time.UTC(), Location: location, Snapshot: one.ID, Host: one.Hostname,
			Complete: !slices.Contains(one.Tags, tagIncomplete), WithoutCredentials: slices.Contains(one.Tags, tagWithoutCredentials),
		}}
		for _, tag := range one.Tags {
			if key, found := strings.CutPrefix(tag, tagProject); found {
				snapshot.Project = key
			}
			if identity, found := strings.CutPrefix(tag, tagIdentity); found {
				snapshot.Identity = identity
			}
		}
		snapshots = append(snapshots, snapshot)
	}
	slices.SortStableFunc(snapshots, func(a, b Snapshot) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return snapshots, err
}

// Expired are the ids that retention deletes once the snapshot with that id has been made. It looks only at those of the
// same project, home and host: clones of a machine have one identity, but seldom one name.
func Expired(all []Snapshot, id string, keep api.Retention, zone *time.Location) (ids []string) {
	at := slices.IndexFunc(all, func(one Snapshot) bool { return one.Snapshot == id })
	if at < 0 {
		return nil
	}
	newest := all[at]
	var others []api.BackupRecord
	for _, one := range all {
		sameHome := one.Identity == newest.Identity && one.Project == newest.Project && one.Host == newest.Host
		if sameHome && one.Snapshot != id && one.WithoutCredentials == newest.WithoutCredentials {
			others = append(others, one.BackupRecord)
		}
	}
	for _, old := range keep.Expired(newest.BackupRecord, others, zone) {
		ids = append(ids, old.Snapshot)
	}
	return ids
}

// Choose finds a snapshot by its id, or else the latest good one of the project. identity, unless it is "", names
// that project's home. It never picks between two projects.
func Choose(all []Snapshot, choice api.SnapshotChoice, identity string) (Snapshot, error) {
	byID := choice.ID != "" && choice.ID != "latest"
	fits := slices.DeleteFunc(slices.Clone(all), func(one Snapshot) bool {
		if byID {
			return !strings.HasPrefix(one.Snapshot, choice.ID[:min(len(choice.ID), shortID)])
		}
		return (identity != "" && one.Identity != identity) || (choice.Project != "" && one.Project != choice.Project)
	})
	var homes, names []string
	for _, one := range fits {
		if home := one.Identity + one.Host + one.Project; !slices.Contains(homes, home) {
			homes, names = append(homes, home), append(names, one.Project+" on "+one.Host)
		}
	}
	const hint = "project backups --repo lists the snapshots; name one with --snapshot"
	good := slices.IndexFunc(fits, Snapshot.Good)
	switch where := choice.Repository.String(); {
	case byID && len(fits) == 1:
		return fits[0], nil
	case byID:
		return Snapshot{}, fault.Errorf(api.CodeNoSnapshot, "%d snapshots of projects in %s have the id %.64q", len(fits), where, choice.ID).
			WithHint(hint)
	case len(homes) > 1:
		return Snapshot{}, fault.Errorf(api.CodeNoSnapshot, "%s has backups of several projects: %s", where, strings.Join(names, ", ")).
			WithHint(hint + ", or its project with --from-project")
	case len(fits) == 0:
		return Snapshot{}, fault.Errorf(api.CodeNoSnapshot, "%s has no backup of that project", where).WithHint(hint)
	case good < 0:
		return Snapshot{}, fault.Errorf(api.CodeNoSnapshot, "each backup of %s in %s is incomplete, or without credentials", names[0], where).
			WithHint(hint)
	default:
		return fits[good], nil
	}
}

// progress reads the lines of restic backup --json.
type progress struct {
	Stored
	meter api.Meter
	rest  []byte
}

func (p *progress) Write(data []byte) (int, error) {
	p.rest = append(p.rest, data...)
	for {
		line, rest, whole := bytes.Cut(p.rest, []byte("\n"))
		if !whole {
			return len(data), nil
		}
		p.rest = rest
		switch message := gjson.ParseBytes(line[max(bytes.IndexByte(line, '{'), 0):]); message.Get("message_type").Str {
		case "status":
			p.meter.Files = int(message.Get("files_done").Int())
			p.meter.Add(message.Get("bytes_done").Int() - p.meter.Bytes)
		case "summary":
			id := message.Get("snapshot_id").Str
			p.ID, p.AddedBytes = id[:min(len(id), shortID)], message.Get("data_added").Int()
		}
	}
}
