package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/term"

	"alicectl/agent/api"
)

// console is the two output streams. On a terminal it also keeps a few
// progress lines at the bottom, which are wiped before anything else is written.
type console struct {
	stdout, stderr *os.File
	// live says that standard error is a terminal that can be redrawn.
	live bool
	// giveUp ends the command once its output can no longer be written.
	giveUp func()

	mu            sync.Mutex
	progressLines int
	broken        error
	// warnings are the notices held back for a JSON document.
	warnings []warning
}

func newConsole(process Process, terminalType string, giveUp func()) *console {
	return &console{
		stdout: process.Stdout, stderr: process.Stderr, giveUp: giveUp,
		live: terminalType != "dumb" && inForeground(process.Stderr),
	}
}

// printf writes one line of a result.
func (c *console) printf(format string, args ...any) {
	c.write(c.stdout, api.Printable(fmt.Sprintf(format, args...))+"\n")
}

// printLines writes text whose line breaks are our own.
func (c *console) printLines(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		c.printf("%s", line)
	}
}

// errf writes one line of diagnostics.
func (c *console) errf(format string, args ...any) {
	c.write(c.stderr, api.Printable(fmt.Sprintf(format, args...))+"\n")
}

func (c *console) write(to *os.File, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wipe()
	if _, err := to.WriteString(text); err != nil && to == c.stdout && c.broken == nil {
		c.broken = err
		c.giveUp()
	}
}

func (c *console) gaveUp() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.broken != nil
}

// outputError is why the result could not be written. A reader that has seen enough, such as head, is no fault.
func (c *console) outputError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if errors.Is(c.broken, syscall.EPIPE) {
		return nil
	}
	return c.broken
}

// showProgress replaces the progress lines, cut to fit: what has scrolled or wrapped could not be wiped.
func (c *console) showProgress(lines ...string) {
	if !c.live {
		return
	}
	width, height, err := term.GetSize(int(c.stderr.Fd()))
	if err != nil || width < 2 || height < 3 {
		return
	}
	if len(lines) >= height {
		lines = append(lines[:height-2:height-2], fmt.Sprintf("... and %d more", len(lines)-height+2))
	}
	var drawn strings.Builder
	for _, line := range lines {
		drawn.WriteString(clip(api.Printable(strings.ReplaceAll(line, "\t", " ")), width-1) + "\n")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wipe()
	fmt.Fprint(c.stderr, drawn.String())
	c.progressLines = len(lines)
}

func (c *console) clearProgress() { c.write(c.stderr, "") }

func (c *console) wipe() {
	if c.progressLines > 0 {
		fmt.Fprintf(c.stderr, "\r\x1b[%dA\x1b[J", c.progressLines)
		c.progressLines = 0
	}
}

// table writes rows as a result.
func (c *console) table(rows [][]string) { c.printLines(strings.Join(align(rows), "\n")) }

// field writes a labelled line, unless there is no value.
func (c *console) field(label, value string) {
	if value != "" {
		c.printf("%s: %s", label, value)
	}
}

// fitted is a table that is narrowed to the terminal. A pipe or a file gets every column.
func (c *console) fitted(rows [][]string, optional ...string) [][]string {
	width, _, err := term.GetSize(int(c.stdout.Fd()))
	if err != nil || width == 0 {
		return rows
	}
	return narrowed(rows, width, optional...)
}
