package issue

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home/statefile"
	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// MaxCommentsSize bounds the file of one Issue's comments.
const MaxCommentsSize = 4 << 20

// Comment is one remark on an Issue.
type Comment struct {
	ID       string `json:"id"`
	Author   string `json:"author"`
	At       string `json:"at"`
	Markdown string `json:"markdown"`
	ReplyTo  string `json:"replyTo,omitempty"`
	// Delivery is pending, replied or failed, for a comment that OpenAlice passed to an agent.
	Delivery string `json:"delivery,omitempty"`
}

func (f Folder) commentsFile(id string) string { return f.path(id + ".comments.json") }

func (f Folder) commentsTable(id string) (*statefile.Table, error) {
	path, err := f.File(id)
	if err != nil {
		return nil, err
	}
	id = idOf(filepath.Base(path))
	table, err := statefile.ReadTable(f.commentsFile(id), "comments", MaxCommentsSize)
	if err != nil {
		return nil, err
	}
	if owner := table.Root.Text("issueId"); owner != id && (owner != "" || len(table.Rows) > 0) {
		return nil, statefile.Invalid(table.Path, "its issueId is %q, not %q", owner, id).
			WithHint("if the Issue was renamed, change issueId to match")
	}
	table.Root.SetText("issueId", id)
	return table, nil
}

// Comments are those of one Issue, oldest first, and what is wrong with any that cannot be read.
func (f Folder) Comments(id string) ([]Comment, []statefile.Problem) {
	comments := []Comment{}
	table, err := f.commentsTable(id)
	if err != nil {
		return comments, []statefile.Problem{statefile.ProblemOf(f.commentsFile(id), err)}
	}
	var problems []statefile.Problem
	for i, row := range table.Rows {
		comment := Comment{
			ID: row.Text("id"), Author: row.Text("author"), At: row.Text("at"), Markdown: row.Text("markdown"),
			ReplyTo: row.Text("replyTo"), Delivery: gjson.GetBytes(row.JSON(), "delivery.state").Str,
		}
		if comment.ID == "" || comment.Author == "" || comment.At == "" || comment.Markdown == "" {
			problems = append(problems,
				statefile.ProblemOf(table.Path, statefile.Invalid(table.Path, "comment %d lacks id, author, at or markdown", i+1)))
			continue
		}
		comments = append(comments, comment)
	}
	return comments, problems
}

// AddComment appends a comment to an Issue.
func (f Folder) AddComment(id, author, markdown string) (Comment, error) {
	comment := Comment{
		ID: "comment-" + uuid.NewString(), Author: author, At: api.Timestamp(time.Now()),
		Markdown: strings.TrimSpace(markdown),
	}
	if comment.Markdown == "" {
		return Comment{}, fault.Errorf(api.CodeInvalid, "a comment needs some text")
	}
	if len(comment.Markdown) > MaxSize {
		return Comment{}, file.TooLarge("the comment", MaxSize)
	}
	table, err := f.commentsTable(id)
	if err != nil {
		return Comment{}, err
	}
	if err := f.checkInside(table.Path); err != nil {
		return Comment{}, err
	}
	var row jsontree.Node
	row.SetText("id", comment.ID)
	row.SetText("author", comment.Author)
	row.SetText("at", comment.At)
	row.SetText("markdown", comment.Markdown)
	table.Rows = append(table.Rows, row)
	return comment, table.Save()
}
