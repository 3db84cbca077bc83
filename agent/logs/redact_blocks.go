package logs

import "strings"

// A secret that an earlier line announced may follow lines from
// other processes, or never come. maxLinesToWait is how many lines it is looked for.
const maxLinesToWait = 8

// bannerState looks for the admin token that OpenAlice prints under a banner at first boot.
type bannerState struct{ linesLeft int }

func (b *bannerState) scan(s *findings) {
	const banner = "first-run admin token"
	if i := indexFold(s.text, banner); i >= 0 {
		b.linesLeft = maxLinesToWait
		maskLongWords(s, i+len(banner))
		return
	}
	start := skipGap(s.text, 0)
	if b.linesLeft == 0 || start == len(s.text) {
		return
	}
	end := skip(s.text, start, isNotSpace)
	isAlone := isBlank(s.text[end:])
	if b.linesLeft == maxLinesToWait {
		s.add(start, end)
	}
	maskLongWords(s, start)
	b.linesLeft--
	if isAlone && (s.text[start:end] == redacted || skip(s.text, start, isNameByte) == end) {
		s.add(start, end)
		b.linesLeft = 0
	}
}

// maskLongWords masks whatever is long enough to be the admin token.
func maskLongWords(s *findings, from int) {
	for start, end := nextWord(s.text, from, isNameByte); start < end; start, end = nextWord(s.text, end, isNameByte) {
		if end-start >= 24 {
			s.add(start, end)
		}
	}
}

// pemState masks the body of a PEM block. It masks words and not whole lines,
// so that a block which never ends does not hide the error that follows it.
type pemState struct {
	linesLeft int
	afterRow  bool // the last line was a full row, so this may be the short last one
}

func (p *pemState) scan(s *findings) {
	const begin, end, dashes = "-----BEGIN ", "-----END ", "-----"
	text, from := s.text, 0
	if p.linesLeft > 0 {
		body, _, ends := strings.Cut(text, end)
		p.scanRow(s, body)
		if ends {
			*p = pemState{}
		}
	}
	for {
		_, label, found := strings.Cut(text[from:], begin)
		if !found {
			return
		}
		_, rest, _ := strings.Cut(label, dashes)
		body, _, ends := strings.Cut(rest, end)
		from = len(text) - len(rest)
		if start, stop := nextWord(body, 0, isAlnum); start < stop {
			s.add(from, from+len(body))
		}
		from += len(body)
		*p = pemState{}
		if !ends {
			p.linesLeft = maxLinesToWait
		}
	}
}

// scanRow masks the key material in row, which may have a prefix or be quoted.
func (p *pemState) scanRow(s *findings, row string) {
	const suspectWord, fullRow = 16, 40
	if isBlank(row) {
		return
	}
	var last span
	words, isFull := 0, false
	for start, end := nextWord(row, 0, isBase64); start < end; start, end = nextWord(row, end, isBase64) {
		if row[start:end] == "+" { // joins the strings that Node prints
			continue
		}
		if end-start >= suspectWord || row[end-1] == '=' {
			s.add(start, end)
		}
		last, words, isFull = span{start, end}, words+1, isFull || end-start >= fullRow
	}
	if isTag := at(row, last.end) == ']'; !isTag && (words == 1 || p.afterRow) {
		s.add(last.start, last.end)
	}
	p.afterRow = isFull
	p.linesLeft--
	if isFull {
		p.linesLeft = maxLinesToWait
	}
}
