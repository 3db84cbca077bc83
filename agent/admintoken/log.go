package admintoken

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"

	"alicectl/registry/file"
)

const (
	banner = "irst-run admin token"
	// linesAfterBanner allows for lines of other processes between the banner and the token.
	linesAfterBanner = 8
	// maxCandidates bounds the hashing for one log. The newest are kept.
	maxCandidates = 32
)

// searchLog returns a word under one of the log's banners that is accepted, or "".
func searchLog(ctx context.Context, path string, accepts func(string) bool) (string, error) {
	log, _, err := file.Open(path, math.MaxInt64)
	if err != nil {
		return "", err
	}
	defer log.Close()
	defer context.AfterFunc(ctx, func() { log.Close() })()
	words, err := candidates(log)
	for _, word := range slices.Backward(words) {
		if ctx.Err() == nil && accepts(word) {
			return word, nil
		}
	}
	return "", err
}

func candidates(log io.Reader) (words []string, err error) {
	tokenShape := regexp.MustCompile(`[A-Za-z0-9_-]{32,128}`)
	reader := bufio.NewReaderSize(log, 256<<10)
	for linesLeft := 0; err == nil || errors.Is(err, bufio.ErrBufferFull); linesLeft-- {
		var line []byte
		line, err = reader.ReadSlice('\n')
		if bytes.Contains(line, []byte(banner)) {
			linesLeft = linesAfterBanner + 1
		}
		if linesLeft <= 0 {
			continue
		}
		for _, word := range tokenShape.FindAll(line, 2) {
			words = append(words[max(0, len(words)-maxCandidates+1):], string(word))
		}
	}
	if errors.Is(err, io.EOF) {
		return words, nil
	}
	return words, err
}
