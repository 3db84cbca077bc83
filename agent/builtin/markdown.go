package builtin

import (
	"net/http"
	"strings"

	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"
	"github.com/yuin/goldmark/v2/util"
)

// maxMarkdown is the longest text that is laid out. Some texts take time by the square of their length.
const maxMarkdown = 64 << 10

// renderMarkdown answers a list of texts with their HTML. One that is too long
// is null, and the page shows it as it is.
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
		if len(text) > maxMarkdown || r.Context().Err() != nil {
			continue
		}
		var out strings.Builder
		source := []byte(text)
		if err := writer.Render(&out, source, reader.Parse(source)); err != nil {
			return nil, err
		}
		rendered[i] = new(out.String())
	}
	return rendered, nil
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
		parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser(), extension.NewTaskListItemParser(), extension.NewLinkifyParser()),
	)
}
