// Package issue reads and writes a Workspace's Issues. Each is a Markdown file
// with YAML front matter, often typed by hand, beside a JSON file of comments.
// A file is valid here when OpenAlice would take it.
package issue

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxSize bounds an Issue's file, as OpenAlice does.
const MaxSize = 64 << 10

// The values that a field may have, in their natural order and separated by spaces.
const (
	Statuses   = "backlog todo in_progress done canceled"
	Priorities = "urgent high medium low none"
	efforts    = "none minimal low medium high xhigh max ultra"
)

// The assignees that are not a Session.
const (
	Unassigned    = "@unassigned"
	Human         = "@human"
	NewThenResume = "@new-then-resume"
	NewEachRun    = "@new-each-run"
)

// Issue is one file's meaning, with defaults filled in and old spellings brought up to date.
type Issue struct {
	ID       string    `json:"id"`
	Title    string    `json:"title"`
	Status   string    `json:"status"`
	Priority string    `json:"priority"`
	Assignee string    `json:"assignee"`
	When     *Schedule `json:"when,omitempty"`
	Launch
	// Body is the Markdown that says what is to be done. A listing leaves it out.
	Body string `json:"body,omitempty"`
	// OldComments is the text under a "## Comments" heading, which OpenAlice takes for no part of the body. A listing leaves it out.
	OldComments string `json:"oldComments,omitempty"`
	// Revision differs whenever the file's content does. A listing leaves it out.
	Revision string `json:"revision,omitempty"`
}

// Launch says how a new Session for the Issue is started.
type Launch struct {
	Agent            string `json:"agent,omitempty"`
	Credential       string `json:"credential,omitempty"`
	CredentialSource string `json:"credentialSource,omitempty"`
	Model            string `json:"model,omitempty"`
	Effort           string `json:"effort,omitempty"`
}

// Schedule says when OpenAlice runs an Issue. Kind names the field that is set.
type Schedule struct {
	Kind     string `json:"kind"`
	At       string `json:"at,omitempty"`
	Every    string `json:"every,omitempty"`
	Cron     string `json:"cron,omitempty"`
	Timezone string `json:"timezone,omitempty"`
}

// Open reports whether the Issue is neither done nor canceled.
func (i Issue) Open() bool { return i.Status != "done" && i.Status != "canceled" }

// OwnedBySession reports whether the assignee is one particular Session.
func (i Issue) OwnedBySession() bool {
	session, found := strings.CutPrefix(i.Assignee, "@resume-")
	return found && session != "" && !strings.ContainsAny(session, " \t\n")
}

// Parse reads the content of an Issue's file. An error names the line, where there is one.
func Parse(id string, content []byte) (Issue, error) {
	doc, err := split(content)
	if err != nil {
		return Issue{}, err
	}
	front := fields{mapping: doc.front}
	issue := Issue{
		ID: id, Title: front.required("title"),
		Status:   front.choice("status", Statuses, "todo"),
		Priority: front.choice("priority", Priorities, "none"),
		Assignee: front.text("assignee"), When: front.schedule(),
		Launch: Launch{
			Agent: front.text("agent"), Model: front.text("model"), Effort: front.choice("effort", efforts, ""),
			Credential: front.text("credential"), CredentialSource: front.choice("credentialSource", "native", ""),
		},
		Body: doc.text(doc.fence+1, doc.comments), OldComments: doc.text(doc.comments+1, len(doc.lines)),
	}
	if legacy := strings.TrimSpace(front.text("what")); legacy != "" && legacy != issue.Body {
		issue.Body = strings.TrimSpace(legacy + "\n\n" + issue.Body)
	}
	if front.value("execution") != nil {
		front.fail("execution", "is no longer supported; use assignee instead")
	}
	if issue.Credential != "" && issue.CredentialSource != "" {
		front.fail("credentialSource", "cannot be combined with credential")
	}
	if problem := issue.resolveAssignee(); problem != "" {
		front.fail("assignee", "%s", problem)
	}
	return issue, front.err
}

// resolveAssignee fills in the default, and says what is wrong with the assignee, if anything.
func (i *Issue) resolveAssignee() string {
	allowed, condition := []string{Unassigned, Human}, "without"
	if i.When != nil {
		allowed, condition = []string{NewThenResume, NewEachRun}, "with"
	}
	switch {
	case i.Assignee == "@workspace" && i.When != nil:
		i.Assignee = NewEachRun
	case i.Assignee == "@workspace" || i.Assignee == "":
		i.Assignee = allowed[0]
	case i.Assignee == "@new":
		i.Assignee = NewThenResume
	}
	switch {
	case i.OwnedBySession() && i.Launch != Launch{}:
		return "is a Session, which brings its own agent, credential, model and effort"
	case i.OwnedBySession() || slices.Contains(allowed, i.Assignee):
		return ""
	default:
		return fmt.Sprintf("is %q, and %s a schedule must be %s or @resume-ID", i.Assignee, condition, strings.Join(allowed, ", "))
	}
}

// fields reads a YAML mapping, and keeps the first error.
type fields struct {
	mapping *yaml.Node
	// prefix leads a name in a message.
	prefix string
	err    error
}

func (f *fields) value(name string) *yaml.Node {
	_, value := member(f.mapping, name)
	if value != nil && value.Alias != nil {
		return value.Alias
	}
	return value
}

func (f *fields) fail(name, format string, args ...any) {
	if f.err != nil {
		return
	}
	message := f.prefix + name + " " + fmt.Sprintf(format, args...)
	if key, _ := member(f.mapping, name); key != nil {
		message = fmt.Sprintf("line %d: %s", key.Line, message)
	}
	f.err = errors.New(message)
}

// text is "" for a field that is absent.
func (f *fields) text(name string) string {
	switch value := f.value(name); {
	case value == nil:
	case value.Kind == yaml.ScalarNode && (value.Value == "" || value.Tag == "!!null"):
		f.fail(name, "is empty")
	// OpenAlice reads YAML 1.2, where a date is only text.
	case value.Tag != "!!str" && value.Tag != "!!timestamp":
		f.fail(name, "must be text: put it in quotes")
	default:
		return value.Value
	}
	return ""
}

func (f *fields) required(name string) string {
	if f.value(name) == nil {
		f.fail(name, "is missing")
	}
	return f.text(name)
}

func (f *fields) choice(name, choices, fallback string) string {
	value := f.text(name)
	if value == "" {
		return fallback
	}
	if !slices.Contains(strings.Fields(choices), value) {
		f.fail(name, "is %q, and must be one of %s", value, strings.ReplaceAll(choices, " ", ", "))
	}
	return value
}

func (f *fields) schedule() *Schedule {
	value := f.value("when")
	if value == nil {
		return nil
	}
	if value.Kind != yaml.MappingNode {
		f.fail("when", "must be a mapping, such as {kind: every, every: 1h}")
		return nil
	}
	when := fields{mapping: value, prefix: "when.", err: f.err}
	schedule := &Schedule{Kind: when.choice("kind", "at every cron", "")}
	switch schedule.Kind {
	case "at":
		schedule.At = when.required("at")
	case "every":
		schedule.Every = when.required("every")
	case "cron":
		schedule.Cron, schedule.Timezone = when.required("cron"), when.text("timezone")
	default:
		when.fail("kind", "is missing")
	}
	f.err = when.err
	return schedule
}
