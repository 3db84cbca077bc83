package shellwire

import (
	"golang.org/x/sys/unix"

	"alicectl/agent/api"
)

// keyPositions are where this system's termios has each of a Terminal's Keys.
func keyPositions() map[string]int {
	return map[string]int{
		"intr": unix.VINTR, "quit": unix.VQUIT, "susp": unix.VSUSP, "eof": unix.VEOF,
		"erase": unix.VERASE, "werase": unix.VWERASE, "kill": unix.VKILL,
	}
}

// Describe reads the size and settings of the terminal fd. What cannot be read is left out.
func Describe(fd int) api.Terminal {
	terminal := api.Terminal{Size: Size(fd), Keys: map[string]byte{}}
	settings, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return terminal
	}
	terminal.UTF8 = settings.Iflag&unix.IUTF8 != 0
	for name, position := range keyPositions() {
		if key := settings.Cc[position]; key != disabledKey {
			terminal.Keys[name] = key
		}
	}
	return terminal
}

// Apply makes the terminal fd like the one described.
func Apply(fd int, terminal api.Terminal) error {
	settings, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return err
	}
	if terminal.UTF8 {
		settings.Iflag |= unix.IUTF8
	}
	for name, position := range keyPositions() {
		if key, given := terminal.Keys[name]; given {
			settings.Cc[position] = key
		}
	}
	if err := unix.IoctlSetTermios(fd, setTermios, settings); err != nil {
		return err
	}
	return SetSize(fd, terminal.Size)
}

// Size is that of the terminal fd, or the usual one if it has none.
func Size(fd int) api.TerminalSize {
	size, err := unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ)
	if err != nil || size.Col == 0 || size.Row == 0 {
		return api.TerminalSize{Columns: 80, Rows: 24}
	}
	return api.TerminalSize{Columns: size.Col, Rows: size.Row}
}

// SetSize resizes the terminal fd, which signals the program in its foreground.
func SetSize(fd int, size api.TerminalSize) error {
	return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: size.Columns, Row: size.Rows})
}
