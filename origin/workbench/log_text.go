package workbench

import (
	"cmp"
	"encoding/json"
	"strings"
)

// splitLogLine takes the message out of a JSON line. details are its other members, with the time last and without the level.
// Any other line is all message. A line that was cut short gives the members that are whole, and then the rest as it is.
func splitLogLine(line string) (message, details string) {
	if !strings.HasPrefix(line, `{"`) {
		return line, ""
	}
	decoder := json.NewDecoder(strings.NewReader(line))
	_, _ = decoder.Token() // the brace
	var members []string
	var written string
	rest := line
	for decoder.More() {
		key, err := decoder.Token()
		name, isName := key.(string)
		var raw json.RawMessage
		if err != nil || !isName || decoder.Decode(&raw) != nil {
			break
		}
		rest = strings.TrimLeft(line[decoder.InputOffset():], ", ")
		value := string(raw)
		_ = json.Unmarshal(raw, &value) // what is not a string stays as it is written
		switch {
		case isMessageName(name) && message == "":
			message = value
		case (name == "ts" || name == "time") && written == "":
			written = value
		case name != "level":
			members = append(members, name+"="+value)
		}
	}
	rest = strings.TrimPrefix(rest, "}")
	for _, start := range []string{`"msg":"`, `"message":"`} {
		if cutShort, found := strings.CutPrefix(rest, start); found && message == "" {
			message, rest = cutShort, ""
		}
	}
	details = join(" ", append(members, rest, written)...)
	if message == "" {
		return cmp.Or(details, line), ""
	}
	return message, details
}

func isMessageName(name string) bool { return name == "msg" || name == "message" }
