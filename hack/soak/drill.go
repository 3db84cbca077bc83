package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// drillDisks tries each kind of change on a faulty disk, locally and over SSH. It must work or name
// the disk, and lose nothing. What has failed is then sent again on the mended disk, and must work.
func (s *soak) drillDisks(ctx context.Context) {
	machine := s.remotes[len(s.remotes)-1]
	for _, sites := range [][2]string{{firstOrigin, machine}, {machine, firstOrigin}} {
		for _, kind := range []injectionKind{fillDisk, fillDiskInodes, protectDisk} {
			d := drill{soak: s, spoil: injection{kind: kind, site: sites[0], ahead: true}, elsewhere: sites[1]}
			p := d.tryRegistry(ctx)
			d.tryRuntime(ctx, p)
			d.tryTransfers(ctx, p)
			for _, p := range s.now.projects() {
				s.take(ctx, injection{}, s.alone().remove(p))
			}
			s.tidyHomes(ctx)
		}
	}
}

// drill is one site's disk, faulty in one way.
type drill struct {
	*soak
	spoil injection
	// elsewhere is a site with a good disk.
	elsewhere string
}

func (d drill) try(ctx context.Context, op operation) operation { return d.tryUnder(ctx, d.spoil, op) }

func (d drill) tryUnder(ctx context.Context, f injection, op operation) operation {
	d.padJournal()
	if d.take(ctx, f, op).results[0].outcome != acknowledged {
		d.take(ctx, injection{}, repeat(op, false))
	}
	d.tidyHomes(ctx)
	return op
}

// padJournal leaves less than a record of room in the journal's last page, so that a full disk tears the next.
func (d drill) padJournal() {
	const room = 40
	if records, err := os.ReadFile(d.journalFile(d.spoil.site)); err == nil {
		page := os.Getpagesize()
		d.Write(d.journalFile(d.spoil.site), string(records)+strings.Repeat(" ", 2*page-room-1-len(records)%page)+"\n")
	}
}

func (d drill) tryRegistry(ctx context.Context) project {
	p := d.try(ctx, d.alone().create(d.spoil.site)).target
	d.try(ctx, d.alone().set(p, settingNames()[0]))
	named := d.alone().unset(p, settingNames()[0])
	named.id = d.alone().token
	d.try(ctx, named)
	if d.spoil.site == firstOrigin {
		d.try(ctx, d.alone().use(p))
		d.try(ctx, d.alone().rename(d.elsewhere))
	}
	return p
}

func (d drill) tryRuntime(ctx context.Context, p project) {
	for _, build := range []func(catalog, project) operation{
		catalog.up, catalog.status, catalog.up, catalog.createWorkspace, catalog.push, catalog.createIssue, catalog.comment,
		catalog.restart, catalog.backup, catalog.pausingBackup, catalog.down,
	} {
		d.try(ctx, build(d.alone(), p))
	}
	crashing := d.spoil
	crashing.crash = true
	d.take(ctx, injection{}, d.alone().up(p))
	last := d.take(ctx, crashing, d.alone().status(p))
	if !within(ctx, stableTimeout, func() bool { d.takeSnapshot(ctx); return d.now.homes[p].sound }) {
		d.failOn([]violation{{runtimesObey, "the child is not started again on the mended disk"}}, last)
	}
	// A crash leaves locks, and perhaps an orphan, to be cleared on that disk.
	for _, crash := range []injectionKind{killGuardian, killRuntime} {
		d.take(ctx, injection{}, d.alone().up(p))
		d.take(ctx, injection{kind: crash, site: p.site, ahead: true}, d.alone().status(p))
		d.try(ctx, d.alone().down(p))
	}
}

// tryTransfers moves a project off the disk and back, twice. The second time the disk fails once files are arriving.
func (d drill) tryTransfers(ctx context.Context, p project) {
	d.try(ctx, d.alone().restore(d.archive, d.spoil.site))
	midway := d.spoil
	midway.ahead, midway.ready = false, func() bool {
		staged, _ := filepath.Glob(filepath.Join(d.homesDir(d.spoil.site), ".*", "home"))
		return len(staged) > 0
	}
	for _, f := range []injection{d.spoil, midway} {
		away := d.try(ctx, d.alone().transfer(p, d.elsewhere)).arrival.to
		d.try(ctx, d.alone().remove(p))
		p = d.tryUnder(ctx, f, d.alone().transfer(away, d.spoil.site)).arrival.to
	}
}
