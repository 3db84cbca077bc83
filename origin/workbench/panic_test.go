package workbench

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gdamore/tcell/v2"
)

// loudScreen says when it is finished, and cannot be drawn on.
type loudScreen struct{ tcell.Screen }

func (loudScreen) Fini() { _, _ = os.Stderr.WriteString("restored\n") }

func (loudScreen) EnablePaste() { panic("on purpose") }

// PanicVariable tells a child of the test where to panic.
const PanicVariable = "WORKBENCH_TEST_PANIC"

func TestAPanicRestoresTheTerminalBeforeItIsPrinted(t *testing.T) {
	switch os.Getenv(PanicVariable) {
	case "screen":
		Run(t.Context(), Options{Screen: loudScreen{}})
	case "worker":
		newWorkers(t.Context(), loudScreen{}.Fini).spawn(func() { panic("on purpose") })
		select {}
	}
	for _, where := range []string{"screen", "worker"} {
		command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		command.Env = []string{PanicVariable + "=" + where}
		out, err := command.CombinedOutput()
		if before, _, found := strings.Cut(string(out), "panic: on purpose"); err == nil || !found || !strings.Contains(before, "restored") {
			t.Errorf("a panic in the %s ended with %v:\n%s", where, err, out)
		}
	}
}
