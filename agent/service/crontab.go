package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

// cronLines are a service's lines in a crontab. The line for each minute brings back a parent that was killed. It also
// stands in for @reboot, which a restarted container skips, and a late mount defeats.
func cronLines(program string) []string {
	run := func(role string) string {
		return fmt.Sprintf("%s %s %s >/dev/null 2>&1", cronWord(program), api.RoleFlag, role)
	}
	return []string{
		"# alicectl keeps " + filepath.Base(program) + " running. service uninstall removes these lines.",
		"@reboot " + run(StartRole),
		"* * * * * " + run(ResumeRole),
	}
}

// wantedLines leaves @reboot out for BusyBox. Some builds of its crond, such as Debian's, crash on that word,
// and then run none of anybody's jobs.
func (m detached) wantedLines() []string {
	return slices.DeleteFunc(cronLines(m.program()), func(line string) bool {
		return strings.HasPrefix(line, "@reboot") && m.host.hasBusyBoxCron()
	})
}

func (h Host) hasBusyBoxCron() bool {
	crontabs := h.Environ.Programs("crontab")
	if len(crontabs) == 0 {
		return false
	}
	if name := filepath.Base(Resolve(crontabs[0])); strings.HasPrefix(name, "busybox") || name == "bbsuid" {
		return true
	}
	crontab, _ := os.Stat(crontabs[0])
	return slices.ContainsFunc(h.Environ.Programs("busybox"), func(path string) bool {
		busybox, _ := os.Stat(path)
		return os.SameFile(crontab, busybox) // a hard link
	})
}

// cronWord quotes text for the shell that cron runs. Vixie cron ends a command at %, BusyBox ends it at #,
// and each has its own rule for a backslash, so those three are written in a way that none of them reads.
func cronWord(text string) string {
	var word strings.Builder
	for {
		i := strings.IndexAny(text, `%#\`)
		if i < 0 {
			return word.String() + ShellLine(text)
		}
		fmt.Fprintf(&word, `%s"$(printf '\%03o')"`, ShellLine(text[:i]), text[i])
		text = text[i+1:]
	}
}

// withoutLines removes the lines that are exactly ours. One that the user has edited is the user's.
func withoutLines(table string, ours []string) string {
	var kept strings.Builder
	for line := range strings.Lines(table) {
		if !slices.Contains(ours, strings.TrimSuffix(line, "\n")) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func hasLines(table string, ours []string) bool {
	present := strings.Split(table, "\n")
	return !slices.ContainsFunc(ours, func(line string) bool { return line[0] != '#' && !slices.Contains(present, line) })
}

func withLines(table string, ours []string) string {
	if hasLines(table, ours) {
		return table
	}
	table = withoutLines(table, ours)
	if table != "" && !strings.HasSuffix(table, "\n") {
		table += "\n"
	}
	return table + strings.Join(ours, "\n") + "\n"
}

// HasCrontab reports whether there is a crontab program.
func (h Host) HasCrontab() bool { return len(h.Environ.Programs("crontab")) > 0 }

// readCrontab fails unless it has the whole table, or crontab has said that there is none.
// To take any other failure for an empty table would lose the user's lines at the next write.
func (h Host) readCrontab(ctx context.Context) (string, error) {
	h.Environ = h.Environ.Without("CRONTAB_NOHEADER")
	table, err := h.run(ctx, queryTimeout, "crontab", "-l")
	if err == nil {
		return table, nil
	}
	said := func(words string) bool { return strings.Contains(err.Error(), words) }
	if said("no crontab for") || (said("can't open") && said("No such file")) { // the second is BusyBox
		return "", nil
	}
	return "", err
}

func (m detached) isInCrontab(ctx context.Context) (bool, error) {
	table, err := m.host.readCrontab(ctx)
	return hasLines(table, m.wantedLines()), err
}

// Enable has nothing to do where there is no cron.
func (m detached) Enable(ctx context.Context) error {
	return m.editCrontab(ctx, func(table string) string { return withLines(table, m.wantedLines()) })
}

func (m detached) Disable(ctx context.Context) error {
	return m.editCrontab(ctx, func(table string) string { return withoutLines(table, cronLines(m.program())) })
}

func (m detached) editCrontab(ctx context.Context, edit func(table string) string) error {
	if !m.host.HasCrontab() {
		return nil
	}
	// The account's other services edit the same table.
	dir := filepath.Dir(m.service.Path)
	lock := flock.New(filepath.Join(dir, "crontab.lock"))
	defer lock.Close()
	locking, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	if _, err := lock.TryLockContext(locking, 20*time.Millisecond); err != nil {
		return fault.Wrap(err, "%s cannot be locked", lock.Path())
	}
	before, err := m.host.readCrontab(ctx)
	if err != nil {
		return err
	}
	if after := edit(before); after != before {
		return m.host.replaceCrontab(ctx, dir, before, after)
	}
	return nil
}

// replaceCrontab keeps a copy of the old table in dir until it has read the new one back. BusyBox reports success
// for a table that it could not write.
func (h Host) replaceCrontab(ctx context.Context, dir, before, after string) error {
	saved, next := filepath.Join(dir, fmt.Sprintf("crontab.%d", time.Now().UnixNano())), filepath.Join(dir, "crontab.next")
	defer os.Remove(next) //nolint:errcheck // the next edit replaces one that stays
	if err := errors.Join(file.WriteMode(next, []byte(after), 0o600), file.WriteMode(saved, []byte(before), 0o600)); err != nil {
		return err
	}
	// A pipe would give crontab half a table if we were killed, and Debian's cuts a long file name short.
	input, err := os.Open(next)
	if err != nil {
		return err
	}
	defer input.Close()
	_, failure := h.runWithInput(ctx, queryTimeout, input, "crontab", "-")
	if failure == nil {
		failure = fault.Errorf(api.CodeServiceManager, "crontab did not keep the table that it was given")
	}
	switch now, err := h.readCrontab(ctx); {
	case err == nil && now == before:
		return errors.Join(failure, os.Remove(saved))
	case err == nil && strings.HasSuffix(now, after): // some add a heading
		return os.Remove(saved)
	default:
		return fault.Wrap(failure, "the crontab may be damaged, and its earlier lines are saved in %s", saved).
			WithHint("on that machine, run: crontab - < %s", ShellLine(saved))
	}
}
