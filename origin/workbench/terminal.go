package workbench

import (
	"github.com/gdamore/tcell/v2"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/workbench/canvas"
)

// termOptions are what the environment asks of the terminal.
type termOptions struct {
	palette                              canvas.Palette
	mouse, motion, greeting, startAtHome bool
}

func readTermOptions(environ []string) termOptions {
	on := func(name string) bool { return api.Getenv(environ, "OPENALICE_TUI_"+name) != "0" }
	color := on("COLOR") && api.Getenv(environ, "NO_COLOR") == "" && api.Getenv(environ, "TERM") != "dumb"
	return termOptions{
		palette: canvas.Palette{Color: color, Painted: on("DARK_CANVAS")},
		mouse:   on("MOUSE"), motion: on("MOTION"), greeting: on("BOOT"),
		startAtHome: api.Getenv(environ, "OPENALICE_TUI_START_VIEW") == "home",
	}
}

// OpenScreen takes over the controlling terminal.
func OpenScreen(environ []string) (screen tcell.Screen, err error) {
	name := api.Getenv(environ, "TERM")
	if name == "dumb" {
		name = "xterm" // OpenAlice takes "dumb" to mean only that there is no colour
	}
	description, err := tcell.LookupTerminfo(name)
	if err != nil {
		return nil, fault.Errorf(fault.CodeUsage, "cannot draw on this terminal, whose TERM is %q: %w", name, err).
			WithHint("set TERM=xterm-256color, which suits most terminals").Try(fault.Command("status", "--all"))
	}
	// Without this, tcell refuses a locale in any encoding but UTF-8 and ASCII.
	tcell.SetEncodingFallback(tcell.EncodingFallbackASCII)
	screen, err = tcell.NewTerminfoScreenFromTtyTerminfo(nil, description)
	if err == nil {
		err = screen.Init()
	}
	if err != nil {
		return nil, fault.Errorf(fault.CodeUsage, "cannot take over this terminal: %w", err).Try(fault.Command("status", "--all"))
	}
	// tcell uses these where the locale is not UTF-8.
	fallbacks := map[string]string{
		"+": "╭╮╰╯✓", "*": "●•⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", "o": "○", "x": "×",
		"!": "▲", ">": "›", "<": "◂", "~": "…", "_": "▁▂▃", "#": "▄▅▆▇",
	}
	for plain, symbols := range fallbacks {
		for _, symbol := range symbols {
			screen.RegisterRuneFallback(symbol, plain)
		}
	}
	return screen, nil
}
