package api

import (
	"regexp"
	"slices"
	"time"

	"alicectl/agent/api/fault"
)

// Methods about a Runtime's log. A follower receives each LogBatch as an event.
const (
	MethodLogs       Method[LogsParams, Logs]   = "logs.read"
	MethodFollowLogs Method[FollowParams, None] = "logs.follow"
)

// The bounds of LogQuery.Lines.
const (
	DefaultLogLines = 200
	MaxLogLines     = 5000
)

// LogLevel is how grave a line is.
type LogLevel string

// The levels, from the least grave.
const (
	LevelDebug LogLevel = "debug"
	LevelInfo  LogLevel = "info"
	LevelWarn  LogLevel = "warn"
	LevelError LogLevel = "error"
)

// AtLeast reports whether l is as grave as minimum. A line with no level counts
// as info, and no minimum admits all.
func (l LogLevel) AtLeast(minimum LogLevel) bool {
	if l == "" {
		l = LevelInfo
	}
	return l.rank() >= minimum.rank()
}

func (l LogLevel) rank() int {
	return slices.Index([]LogLevel{LevelDebug, LevelInfo, LevelWarn, LevelError}, l)
}

// LogQuery chooses lines. Its filters see only redacted text.
type LogQuery struct {
	// Lines is how many of the last matching lines to return. Zero is DefaultLogLines or, with Since, MaxLogLines.
	Lines int `json:"lines,omitempty"`
	// Grep is a regular expression in RE2 syntax.
	Grep string `json:"grep,omitempty"`
	// Level is the least grave level to return.
	Level LogLevel `json:"level,omitempty"`
	// Component is matched whole, in any case.
	Component string `json:"component,omitempty"`
	// Since, if set, leaves out the lines that are known to be older.
	Since time.Time `json:"since,omitzero"`
}

// Check refuses a query that no agent would accept.
func (q LogQuery) Check() error {
	if q.Lines < 0 || q.Lines > MaxLogLines {
		return fault.Errorf(fault.CodeUsage, "--lines must be from 1 to %d, not %d", MaxLogLines, q.Lines)
	}
	if q.Level != "" && q.Level.rank() < 0 {
		return fault.Errorf(fault.CodeUsage, "--level must be debug, info, warn or error, not %q", q.Level)
	}
	if _, err := regexp.Compile(q.Grep); err != nil {
		return fault.Errorf(fault.CodeUsage, "--grep: %w", err).
			WithHint(`the syntax is RE2; write \Q before text to be taken literally`)
	}
	return nil
}

// LogsParams asks for the end of a project's log.
type LogsParams struct {
	Selection Selection `json:"selection"`
	Query     LogQuery  `json:"query"`
}

// FollowParams asks for a log as it grows: from Cursor, or else from its last lines.
type FollowParams struct {
	LogsParams
	Cursor *LogCursor `json:"cursor,omitempty"`
}

// Logs is the end of a Runtime's log. Files and entries run from oldest to newest.
type Logs struct {
	Home string `json:"home"`
	// Component is always "runtime".
	Component string `json:"component"`
	LineLimit int    `json:"lineLimit"`
	// Truncated says that the files hold more than was read or returned.
	Truncated bool       `json:"truncated"`
	Files     []LogFile  `json:"files"`
	Entries   []LogEntry `json:"entries"`
	Warnings  []string   `json:"warnings,omitempty"`
}

// LogFile is the live log or one of its rotations.
type LogFile struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	// ModifiedAt is in RFC 3339, in UTC, with milliseconds.
	ModifiedAt string `json:"modifiedAt"`
}

// LogEntry is one redacted line. Level and Component are set where the line tells them.
type LogEntry struct {
	File      string   `json:"file"`
	Text      string   `json:"text"`
	Level     LogLevel `json:"level,omitempty"`
	Component string   `json:"component,omitempty"`
}

// LogCursor is a position in a log. Only an agent can read it.
type LogCursor string

// LogBatch is the next lines of a followed log. It may have none.
type LogBatch struct {
	Entries []LogEntry `json:"entries"`
	// Cursor resumes after these entries.
	Cursor LogCursor `json:"cursor"`
	// Gap says that lines before these may be gone for good. A warning says why.
	Gap      bool     `json:"gap,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}
