package registry

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// ErrUnknownMachine is in the chain of the error for a selector that names no machine.
var ErrUnknownMachine = errors.New("unknown machine")

// find tries a selector as an id, as a label and as a key, in that order.
func (f *machineFile) find(selector string) (MachineEntry, error) {
	if selector == api.LocalMachine {
		return MachineEntry{}, fault.Errorf(fault.CodeMachineConfig, "%q is this computer, not a registered machine", selector)
	}
	var labelled []MachineEntry
	var names []string
	for _, m := range f.machines {
		// A machine with no id of its own shows its key as one, but that does not outrank a label.
		if m.ID == selector && m.ID != m.Key {
			return m, nil
		}
		if sameName(m.Label, selector) {
			labelled = append(labelled, m)
		}
		names = append(names, m.Label, m.Key)
	}
	switch m, found := f.byKey(selector); {
	case len(labelled) > 1:
		return MachineEntry{}, fault.Errorf(fault.CodeMachineConfig, "%d machines have the label %q", len(labelled), selector).
			WithHint("name one by its id").Try(fault.Command("machine", "list"))
	case len(labelled) == 1:
		return labelled[0], nil
	case found:
		return m, nil
	}
	return MachineEntry{}, didYouMean(unknownMachine(selector), selector, append(names, api.LocalMachine))
}

func (f *machineFile) byKey(key string) (MachineEntry, bool) {
	if i := slices.IndexFunc(f.machines, func(m MachineEntry) bool { return m.Key == key }); i >= 0 {
		return f.machines[i], true
	}
	return MachineEntry{}, false
}

func unknownMachine(selector string) *fault.Error {
	return fault.Errorf(fault.CodeMachineConfig, "%w %q", ErrUnknownMachine, selector).Try(fault.Command("machine", "list"))
}

// checkLabel returns a label that selects the machine with this key and no
// other. It refuses another's key too: labels are tried first, so commands
// meant for that machine would silently come here.
func (f *machineFile) checkLabel(text, key string) (string, error) {
	label, err := newText(displayName)(text)
	if err != nil {
		return "", fault.Errorf(fault.CodeMachineConfig, "the label %w", err)
	}
	if label == api.LocalMachine {
		return "", fault.Errorf(fault.CodeMachineConfig, "the label %q is reserved for this computer; choose another", label)
	}
	if isHex(label, machineIDLength) {
		return "", fault.Errorf(fault.CodeMachineConfig, "the label %q looks like a machine's id; choose another", label)
	}
	for _, other := range f.machines {
		if other.Key != key && other.answersTo(label) {
			return "", fault.Errorf(fault.CodeMachineConfig, "%q already names the machine at %s", label, other.Target).
				WithHint("choose another label").Try(fault.Command("machine", "list"))
		}
	}
	return label, nil
}

func (m MachineEntry) answersTo(name string) bool { return sameName(name, m.Label) || name == m.Key }

// sameName does not mind whether an accent is stored with its letter or after it, which nobody can see.
func sameName(a, b string) bool { return norm.NFC.String(a) == norm.NFC.String(b) }

// newKey makes a key from a label, with a number at the end if the plain one is taken.
func (f *machineFile) newKey(label string) string {
	words := strings.FieldsFunc(strings.ToLower(label), func(r rune) bool {
		return r == '-' || !strings.ContainsRune(keyCharacters, r)
	})
	stem := cmp.Or(strings.TrimLeft(strings.Join(words, "-"), digits+"_-"), "machine")
	for n, suffix := 2, ""; ; n, suffix = n+1, "-"+strconv.Itoa(n) {
		key := stem[:min(len(stem), maxKeyLength-len(suffix))] + suffix
		if key != api.LocalMachine && !slices.ContainsFunc(f.machines, func(m MachineEntry) bool { return m.answersTo(key) }) {
			return key
		}
	}
}
