package builtin

import (
	"io"
	"net/http"
	"strings"

	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"
	"github.com/yuin/goldmark/v2/util"
)

// Bounds on a text that is laid out. Some take time or memory by the square of their length.
const (
	maxMarkdown = 64 << 10
	// maxCells is for tables, whose short rows are filled up to the width of the heading.
	maxCells = 20_000
	// maxHTML is for links by reference, each of which repeats its address.
	maxHTML = 1 << 20
)

// renderMarkdown answers a list of texts with their HTML. One that is past a
// bound is null, and the page shows it as it is.
func renderMarkdown(r *http.Request) ([]*string, error) {
	texts, err := readJSON[[]string](r)
	if err != nil {
		return nil, err
	}
	reader := markdownParser()
	writer := html.New(html.WithExtensions(
		extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
		extension.NewStrikethroughHTMLRenderer(), extension.NewTaskListItemHTMLRenderer(),
	))
	rendered := make([]*string, len(texts))
	for i, text := range texts {
		if len(text) > maxMarkdown || mostCells(text) > maxCells || r.Context().Err() != nil {
			continue
		}
		var out boundedHTML
		source := []byte(text)
		if writer.Render(&out, source, reader.Parse(source)) == nil && len(out) <= maxHTML {
			rendered[i] = new(string(out))
		}
	}
	return rendered, nil
}

// mostCells is about how many cells a text's tables can have. A blank line ends a table.
func mostCells(text string) (cells int) {
	width := 0
	for line := range strings.Lines(text) {
		width = max(width, strings.Count(line, "|"))
		if strings.Trim(line, " \t\r\n") == "" {
			width = 0
		}
		cells += width
	}
	return cells
}

// boundedHTML takes no more once it is past maxHTML.
type boundedHTML []byte

func (b *boundedHTML) Write(p []byte) (int, error) {
	if len(*b) > maxHTML {
		return 0, io.ErrShortWrite
	}
	*b = append(*b, p...)
	return len(p), nil
}

// markdownParser is CommonMark with tables, less the two parsers of raw HTML: a tag that was typed stays text.
func markdownParser() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100),
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
			util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300),
			util.Prioritized(parser.NewEmphasisParser(), 500),
		),
		parser.WithParagraphTransformers(util.Prioritized(parser.LinkReferenceParagraphTransformer, 100)),
		parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser(),
			extension.NewTaskListItemParser(), extension.NewLinkifyParser()),
	)
}
