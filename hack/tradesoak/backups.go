package main

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"
)

// backup is one that was reported good.
type backup struct {
	// source is the words that name it to project restore.
	source []string
	of     *replica
	mode   mode
	// owed are the orders that had been acknowledged when it began.
	owed orderSet
	// secrets is the content of secretFiles then.
	secrets [][]byte
}

// secretFiles are what a restored home needs in order to trade.
func secretFiles() []string { return []string{"sealing.key", "data/config/accounts.json"} }

// stillOwed leaves out what a torn ledger has lost since.
func (b *backup) stillOwed() orderSet {
	owed := maps.Clone(b.owed)
	maps.DeleteFunc(owed, func(number int, _ bool) bool { return !b.of.owed[number] })
	return owed
}

// backupStyle is how a backup is made.
type backupStyle struct{ stop, restic bool }

// backUp notes in draft what the backup must hold.
func (s *soak) backUp(draft *backup, style backupStyle) operation {
	r := draft.of
	op := on(r, "backup", "project", "backup")
	if style.stop {
		op.kind, op.args = op.kind+" --stop-source", append(op.args, "--stop-source")
	}
	if style.restic {
		op.kind, op.args = op.kind+" --repo", append(op.args, s.repositoryFlags()...)
	} else {
		name := fmt.Sprintf("%s-%d.tar.zst", r.key, s.report.steps)
		op.args = append(op.args, "--no-encrypt", "--output", filepath.Join(s.local().disk.Dir, name))
	}
	op.begin = func() {
		draft.mode, draft.owed, draft.secrets = r.high, maps.Clone(r.owed), nil
		for _, name := range secretFiles() {
			content, _ := os.ReadFile(filepath.Join(r.home, name)) // the audit fails on one that is empty
			draft.secrets = append(draft.secrets, content)
		}
	}
	return op
}

// collectBackups audits each new backup that was reported good: by the command, or by the machine's record, which a failed command may have added to.
func (s *soak) collectBackups(ctx context.Context, draft backup, ended result) {
	add := func(snapshot, file string) {
		b := draft
		b.source = []string{file}
		if snapshot != "" {
			b.source = append([]string{"--snapshot", snapshot}, s.repositoryFlags()...)
		}
		if !slices.ContainsFunc(s.backups, func(known *backup) bool { return slices.Equal(known.source, b.source) }) {
			s.backups = append(s.backups, &b)
			s.audit(ctx, &b)
		}
	}
	listed := execute(ctx, s.Command("alicectl", append([]string{"project", "backups"}, draft.of.selectors()...)...), nil)
	if !listed.ok() {
		s.fail(checkCommandEnds, "project backups: %s", listed)
	}
	for _, record := range slices.Backward(gjson.Get(listed.Stdout, "result.backups").Array()) {
		if record.Get("complete").Bool() && !record.Get("missing").Bool() {
			add(record.Get("snapshot").Str, record.Get("location").Str)
		}
	}
	if ended.ok() {
		add(ended.Field("result.snapshot"), ended.Field("result.file"))
	}
}

// audit restores a backup on another computer, and reads what arrives.
func (s *soak) audit(ctx context.Context, b *backup) {
	s.report.audits++
	key := fmt.Sprint("audit", s.report.audits)
	home := filepath.Join(s.Home, key)
	defer s.Remove(home)
	args := slices.Concat([]string{"project", "restore", "--to-project", key, "--to-home", home}, b.source)
	if ended := execute(ctx, s.asAuditor(args...), nil); !ended.ok() {
		s.fail(checkBackupRestores, "%s of %s does not restore: %s", b.source, b.of, ended)
		return
	}
	var owed orderSet
	s.edit(func() { owed = b.stillOwed() })
	held, err := readLedger(home, b.of.account.id)
	if lost := missing(owed, held); err != nil || len(lost) > 0 {
		s.fail(checkBackupHolds, "%s of %s lacks the orders %s, from before it began (%v)", b.source, b.of, brief(lost), err)
	}
	for i, name := range secretFiles() {
		if content, _ := os.ReadFile(filepath.Join(home, name)); len(content) == 0 || !bytes.Equal(content, b.secrets[i]) {
			s.fail(checkBackupHolds, "%s of %s has another %s than the project had", b.source, b.of, name)
		}
	}
}

// lastBackup is nil if the project has none.
func (s *soak) lastBackup(of *replica) *backup {
	for _, b := range slices.Backward(s.backups) {
		if b.of == of {
			return b
		}
	}
	return nil
}
