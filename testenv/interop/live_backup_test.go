//go:build linux

package interop

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"alicectl/probe"
	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

// backupsVariable sets how many backups the test below takes.
const backupsVariable = "ALICECTL_TEST_BACKUPS"

// busyProject fills orders and commits in a Workspace. Its methods may run beside the test's goroutine.
type busyProject struct {
	*project
	web, workspace string
	// orders and commits count those that have been acknowledged.
	orders, commits atomic.Int64
}

func (b *busyProject) order() error {
	err := site{b.w, b.web}.api().Order(b.w.t.Context(), b.account, fmt.Sprintf("order %d.", b.orders.Load()+1))
	if err != nil {
		return fmt.Errorf("an order failed during a backup: %w", err)
	}
	b.orders.Add(1)
	return nil
}

func (w world) git(dir string, args ...string) (string, error) {
	options := []string{"-C", dir, "-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "maintenance.auto=false"}
	out, err := w.Command("git", append(options, args...)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %q in %s: %w\n%s", args, dir, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// commit also repacks now and then, which moves every object and ref.
func (b *busyProject) commit() error {
	n := b.commits.Load() + 1
	if err := os.WriteFile(fmt.Sprintf("%s/note-%d.md", b.workspace, n%7), fmt.Appendf(nil, "Note %d\n", n), 0o600); err != nil {
		return err
	}
	steps := [][]string{{"add", "."}, {"commit", "--quiet", "--no-verify", "--message", fmt.Sprint(n)}}
	if n%5 == 0 {
		steps = append(steps, []string{"gc", "--quiet"})
	}
	for _, step := range steps {
		if _, err := b.w.git(b.workspace, step...); err != nil {
			return err
		}
	}
	b.commits.Add(1)
	return nil
}

// liveBackup is a backup, with how many orders and commits came before it began, and the ledger that it holds.
type liveBackup struct {
	// source is the words that name it to project restore.
	source          []string
	orders, commits int
	ledger          []string
}

func (b liveBackup) has(order int) bool {
	message := fmt.Sprintf(`"order %d."`, order)
	return slices.ContainsFunc(b.ledger, func(entry string) bool { return strings.Contains(entry, message) })
}

// backUp sends orders and commits from the moment that the backup begins to copy. Their number is
// bounded, since OpenAlice writes the whole ledger for each order.
func (b *busyProject) backUp(toRepository bool) liveBackup {
	b.w.t.Helper()
	destination, sign := []string{"--no-encrypt", "--output", "backups/"}, b.w.Home+"/backups/.*.partial*"
	if toRepository {
		// The mirror's lock file is made anew as the mirror is opened.
		destination, sign = repositoryFlags(), b.w.Home+"/.config/openalice/alicectl/backups/*.mirror/lock"
		locks, _ := filepath.Glob(sign)
		for _, lock := range locks {
			b.w.Remove(lock)
		}
	}
	taken := liveBackup{orders: int(b.orders.Load()), commits: int(b.commits.Load())}
	ctx, stop := context.WithTimeout(b.w.t.Context(), time.Minute)
	var workers errgroup.Group
	repeat := func(most int, step func() error) {
		workers.Go(func() (err error) {
			_ = probe.Until(ctx, func() bool { // the backup may be over before the file is seen
				begun, _ := filepath.Glob(sign)
				return len(begun) > 0
			})
			for n := 0; err == nil && n < most && (n == 0 || ctx.Err() == nil); n++ {
				err = step()
			}
			return err
		})
	}
	repeat(12, b.order)
	repeat(3, b.commit)
	done := b.run(append([]string{"project", "backup", "--json"}, destination...)...)
	stop()
	if err := workers.Wait(); err != nil || done.Status != 0 {
		b.w.t.Fatalf("%v: %+v", err, done)
	}
	taken.source = []string{done.Field("result.file")}
	if toRepository {
		taken.source = append([]string{"--snapshot", done.Field("result.snapshot")}, destination...)
	}
	return taken
}

func repositoryFlags() []string { return []string{"--repo", "repo", "--passphrase-file", "pass"} }

// ledger is the entries of the account's ledger, each as its JSON.
func (p *project) ledger() (entries []string) {
	p.w.t.Helper()
	text := p.w.Read(p.home + "/data/trading/" + p.account + "/commit.json")
	commits := gjson.Get(text, "commits").Array()
	if !gjson.Valid(text) || len(commits) == 0 || gjson.Get(text, "head").Str != commits[len(commits)-1].Get("hash").Str {
		p.w.t.Fatalf("the ledger of %s is not whole: %.300s", p.key, text)
	}
	for _, commit := range commits {
		entries = append(entries, commit.Raw)
	}
	return entries
}

func (p *project) restore(source []string, key string) *project {
	p.w.t.Helper()
	copied, flags := p.copyAs("local", p.w.Home, key)
	p.w.Must(slices.Concat([]string{"project", "restore"}, source, flags)...)
	return copied
}

func (p *project) destroy() {
	p.w.t.Helper()
	p.w.Must("project", "remove", p.key, "--yes")
	if err := os.RemoveAll(p.home); err != nil {
		p.w.t.Fatal(err)
	}
}

// check restores a backup, whose ledger must be one that existed: the first part of the last, with each order from before the backup.
func (b *busyProject) check(taken *liveBackup, lastLedger []string) {
	t := b.w.t
	t.Helper()
	copied := b.restore(taken.source, "copy")
	taken.ledger = copied.ledger()
	if len(taken.ledger) > len(lastLedger) || !slices.Equal(taken.ledger, lastLedger[:len(taken.ledger)]) || !taken.has(taken.orders) {
		t.Fatalf("%s has a ledger of %d entries, after %d orders, that never existed", taken.source, len(taken.ledger), taken.orders)
	}
	workspace := copied.home + strings.TrimPrefix(b.workspace, b.home)
	if _, err := b.w.git(workspace, "fsck", "--strict"); err != nil {
		t.Fatalf("%s: %v", taken.source, err)
	}
	subject, err := b.w.git(workspace, "log", "-1", "--format=%s")
	if n, _ := strconv.Atoi(subject); err != nil || n < taken.commits {
		t.Fatalf("%s ends with commit %q, after %d: %v", taken.source, subject, taken.commits, err)
	}
	copied.destroy()
}

func TestBackupsOfAProjectThatTradesAndCommitsAreSound(t *testing.T) {
	need.Program(t, "restic")
	w := newReleaseWorld(t)
	w.Write(w.Home+"/pass", "passphrase\n")
	count, starts := 5, 1
	if text := os.Getenv(backupsVariable); text != "" {
		var err error
		if count, err = strconv.Atoi(text); err != nil || count < 3 {
			t.Fatalf("%s must be a number from 3", backupsVariable)
		}
		starts = 3
	}
	busy := &busyProject{project: w.createProject("local", w.Home, "live")}
	busy.must("up")
	busy.turnTradingOn()
	busy.web = busy.site().base
	busy.workspace = testuser.Field(busy.site().ask("POST", "/api/workspaces", `{"tag":"research","template":"chat"}`), "workspace.dir")
	uta := busy.process(utaRole())
	for _, step := range []func() error{busy.order, busy.commit} {
		if err := step(); err != nil {
			t.Fatal(err)
		}
	}

	backups := make([]liveBackup, count)
	for i := range backups {
		backups[i] = busy.backUp(i%2 == 0)
	}
	if !uta.Alive() {
		t.Fatal("trading was interrupted")
	}

	if out, err := w.Command("restic", "-r", "repo", "-p", "pass", "check", "--read-data").CombinedOutput(); err != nil {
		t.Fatalf("restic check: %v\n%s", err, out)
	}

	// Put back to its first backup, the project still shows its last trade.
	busy.must("down")
	lastLedger := busy.ledger()
	busy.must(slices.Concat([]string{"project", "restore", "--replace", "--yes"}, backups[0].source)...)
	busy.must("up")
	web := busy.site()
	web.awaitAccount(busy.account)
	w.contains(web.ask("GET", "/api/trading/uta/"+busy.account+"/wallet/log?limit=1000000", ""), gjson.Get(lastLedger[len(lastLedger)-1], "hash").Raw)

	// The original is lost, as it would be before a restore, so no copy can lean on it.
	busy.must("down")
	busy.destroy()
	var amidOrders int
	for i := range backups {
		busy.check(&backups[i], lastLedger)
		if i+1 < count && backups[i].has(backups[i].orders+1) && !backups[i].has(backups[i+1].orders) {
			amidOrders++
		}
		backups[i].ledger = lastLedger[:len(backups[i].ledger)] // the same, in memory that all can share
	}
	t.Logf("%d backups during %d orders and %d commits; %d read the ledger between two orders of a burst",
		count, busy.orders.Load(), busy.commits.Load(), amidOrders)
	for _, taken := range []liveBackup{backups[count/2], backups[0], backups[count-1]}[:starts] {
		copied := busy.restore(taken.source, "copy")
		w.Must("project", "promote", "local/copy", "--yes", "--original-is-off")
		copied.must("up")
		web := copied.site()
		web.awaitAccount(copied.account)
		shown := web.ask("GET", "/api/trading/uta/"+copied.account+"/wallet/log?limit=1000000", "")
		for _, entry := range taken.ledger {
			w.contains(shown, gjson.Get(entry, "hash").Raw)
		}
		w.contains(web.ask("GET", "/api/workspaces", ""), copied.home+"/workspaces/")
		copied.must("down")
		copied.destroy()
	}
}
