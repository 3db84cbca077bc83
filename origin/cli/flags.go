package cli

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/origin"
)

// sharedFlags are the flags that several commands have.
type sharedFlags struct {
	machine, project, instance, home string
	sshConfig, operationID           string
	json, yes, all                   bool
	idle                             api.Idle
	keep                             *time.Duration
	// refused is the first bad value. The flag package would keep only its text.
	refused error
}

func (f sharedFlags) selectors() origin.Selectors {
	return origin.Selectors{Machine: f.machine, Project: cmp.Or(f.project, f.instance), Home: f.home}
}

// flagSet declares one command's flags. In a description, `NAME` is the
// value's placeholder, which completion reads too. A flag with no description is not listed.
type flagSet struct {
	*flag.FlagSet
	app *app
}

func (a *app) flagSet() flagSet {
	set := flag.NewFlagSet(a.name, flag.ContinueOnError)
	set.SetOutput(io.Discard)
	return flagSet{FlagSet: set, app: a}
}

// toggle declares a switch without resetting a variable that other commands share.
func (s flagSet) toggle(into *bool, name, description string) flagSet {
	s.BoolFunc(name, description, func(value string) error {
		*into = value == "true"
		return nil
	})
	return s
}

// checked declares a flag whose set returns what the value should have been, or "".
func (s flagSet) checked(name, description string, set func(value string) (wanted string)) flagSet {
	s.Func(name, description, func(value string) error {
		if wanted := set(value); wanted != "" && s.app.flags.refused == nil {
			s.app.flags.refused = s.app.usage("%s must be %s, not %q", dashed(name), wanted, value)
		}
		return nil
	})
	return s
}

func (s flagSet) text(into *string, name, description string) flagSet {
	return s.checked(name, description, func(value string) string {
		*into = value
		return ""
	})
}

func (s flagSet) number(into *int, name string, most int, description string) flagSet {
	return s.checked(name, description, func(value string) string {
		n, err := strconv.Atoi(value)
		if err != nil || n < 1 || n > most {
			return fmt.Sprintf("a whole number from 1 to %d", most)
		}
		*into = n
		return ""
	})
}

func (s flagSet) port(into *int, name, description string) flagSet {
	return s.number(into, name, 65535, description)
}

// seconds declares a flag for a length of time, which may have a fraction.
func (s flagSet) seconds(name, what string, fallback, least, most time.Duration, set func(time.Duration)) flagSet {
	return s.checked(name, fmt.Sprintf("`SECONDS` %s (default %.0f)", what, fallback.Seconds()), func(value string) string {
		seconds, err := strconv.ParseFloat(value, 64)
		if inRange := seconds >= least.Seconds() && seconds <= most.Seconds(); err != nil || !inRange {
			return fmt.Sprintf("from %g to %.0f seconds", least.Seconds(), most.Seconds())
		}
		set(time.Duration(seconds * float64(time.Second)))
		return ""
	})
}

func (s flagSet) wait(into *time.Duration, fallback time.Duration, what string) flagSet {
	return s.seconds("wait", "to wait "+what, fallback, time.Second, api.MaxWait, func(wait time.Duration) { *into = wait })
}

// idle declares the flags of every command that plans a stop.
func (s flagSet) idle() flagSet {
	idle := &s.app.flags.idle
	s.toggle(&idle.Interrupt, "interrupt", "do not wait: drop staged and pending orders, and end running tasks")
	return s.seconds("idle-wait", "to wait for orders and tasks to clear", api.DefaultIdleWait, 0, api.MaxWait,
		func(wait time.Duration) { idle.Wait = &wait })
}

func choice[T ~string](s flagSet, into *T, name, description string, choices ...T) flagSet {
	words := make([]string, len(choices))
	for i, one := range choices {
		words[i] = string(one)
	}
	return s.checked(name, description+": `"+strings.Join(words, "|")+"`", func(value string) string {
		if !slices.Contains(words, value) {
			return "one of " + strings.Join(words, ", ")
		}
		*into = T(value)
		return ""
	})
}

func (s flagSet) ssh() flagSet {
	s.text(&s.app.flags.sshConfig, "ssh-config", "read this `FILE` instead of the usual SSH configuration")
	return s.checked("keep", "leave the SSH link open until idle for `DURATION`", func(value string) string {
		if s.app.flags.keep = origin.ParseKeep(value); s.app.flags.keep == nil {
			return origin.KeepForm
		}
		return ""
	})
}

func (s flagSet) machine() flagSet {
	return s.ssh().text(&s.app.flags.machine, "machine", "the `MACHINE`, by label, key or id, or local")
}

func (s flagSet) selectors() flagSet {
	shared := &s.app.flags
	return s.machine().
		text(&shared.project, "project", "the `PROJECT`, as KEY or MACHINE/KEY").
		text(&shared.instance, "instance", "").
		text(&shared.home, "home", "the project's home `DIRECTORY`")
}

func (s flagSet) json() flagSet { return s.toggle(&s.app.flags.json, "json", "print JSON") }

func (s flagSet) yes() flagSet {
	return s.toggle(&s.app.flags.yes, "yes", "go ahead without asking (-y)").toggle(&s.app.flags.yes, "y", "")
}

func (s flagSet) all() flagSet {
	return s.toggle(&s.app.flags.all, "all", "every project of every enabled machine, or of --machine")
}

func (s flagSet) operation() flagSet {
	return s.text(&s.app.flags.operationID, "operation-id", "name the change with this `ID`; sent again, it is not done again")
}

// overrides declares the flags that outrank a project's settings.
func (s flagSet) overrides(into *api.Overrides) flagSet {
	s.port(&into.Port, "port", "serve the Web UI on this `PORT`")
	s.text(&into.AppDir, "app-dir", "run the OpenAlice checkout in this `DIRECTORY`")
	choice(s, &into.Provider, "provider", "what to run",
		api.ProviderSource, api.ProviderBundle, api.ProviderBun, api.ProviderCommand, api.ProviderBuiltin)
	updateChecks := func(enabled bool) func(string) error {
		return func(value string) error {
			into.UpdateChecks = new(enabled == (value == "true"))
			return nil
		}
	}
	s.BoolFunc("update-check", "", updateChecks(true))
	s.BoolFunc("no-update-check", "keep the Runtime from looking for updates", updateChecks(false))
	return s
}
