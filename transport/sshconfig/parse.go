package sshconfig

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kevinburke/ssh_config"
)

// maxIncludeDepth is OpenSSH's own limit, and ends a file that includes itself.
const maxIncludeDepth = 16

const (
	maxFileSize = 16 << 20
	// maxLineSize is needed because the library's time grows with the square of a line's length.
	maxLineSize = 16 << 10
)

// escapeMark is a character that no configuration file may hold.
const escapeMark = "\x00"

// blanks are all that ssh takes for white space. A no-break space is part of a word.
const blanks = " \t\r"

// directive is one line of a configuration file.
type directive struct {
	// keyword is in lower case.
	keyword string
	args    []string
	// raw is all that follows the keyword, for values that are shell commands.
	raw string
	// location is file:line.
	location string
}

func userConfigFile(environ Environ, configFile string) string {
	if configFile != "" || environ.Get("HOME") == "" {
		return configFile
	}
	return filepath.Join(environ.Get("HOME"), ".ssh", "config")
}

// parseAll lists the lines of the user's file and of all that it might include, in no useful order.
func parseAll(environ Environ, configFile string) []directive {
	var all []directive
	seen := map[string]bool{}
	for queue := []string{userConfigFile(environ, configFile)}; len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] || !isRegular(queue[0]) { // a pipe is for ssh to read
			continue
		}
		seen[queue[0]] = true
		directives, _ := parseFile(queue[0]) // an unreadable file adds nothing
		for _, line := range directives {
			if line.keyword == "include" {
				queue = append(queue, includedFiles(line.args, environ.Get("HOME"))...)
			}
		}
		all = append(all, directives...)
	}
	return all
}

// parseFile lists the directives of one file, in order. It does not follow Include.
func parseFile(path string) ([]directive, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	config, err := ssh_config.Decode(strings.NewReader(escapeForLibrary(text) + "\n"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var directives []directive
	line := 0
	add := func(keyword, value string) {
		value = strings.TrimRight(strings.TrimLeft(strings.ReplaceAll(value, escapeMark, "#"), blanks), blanks+"\f")
		directives = append(directives, directive{
			keyword: strings.ToLower(strings.TrimPrefix(keyword, escapeMark)), args: splitArgs(value), raw: value,
			location: fmt.Sprintf("%s:%d", path, line),
		})
	}
	for i, block := range config.Hosts {
		if i > 0 { // the first block holds the lines before any Host
			line++ // the library gives a position to every line but this one
			add("host", strings.TrimSuffix(joinPatterns(block)+" #"+block.EOLComment, " #"))
		}
		for _, node := range block.Nodes {
			line = node.Pos().Line
			if setting, ok := node.(*ssh_config.KV); ok {
				// Not setting.Value, which would turn "a" "b" into a" "b.
				_, value, _ := strings.Cut(setting.String(), setting.Key+" ")
				add(setting.Key, strings.TrimPrefix(value, "= "))
			}
		}
	}
	return directives, nil
}

// escapeForLibrary hides the three things that the library reads differently from OpenSSH. It takes a # inside a word
// for a comment, fails on most Match lines, and follows Include from the wrong home and into directories and pipes.
func escapeForLibrary(text string) string {
	text = regexp.MustCompile(`\S#+`).ReplaceAllStringFunc(text, func(word string) string {
		return word[:1] + strings.ReplaceAll(word[1:], "#", escapeMark)
	})
	return regexp.MustCompile(`(?im)^[ \t\r]*(include|match)\b`).ReplaceAllString(text, escapeMark+"$1")
}

func joinPatterns(block *ssh_config.Host) string {
	var text strings.Builder
	for _, pattern := range block.Patterns {
		text.WriteString(pattern.String() + " ")
	}
	return text.String()
}

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	text := strings.ReplaceAll("\n"+string(content), "\n\ufeff", "\n")[1:]
	switch {
	case err != nil:
		return "", err
	case len(content) > maxFileSize:
		return "", fmt.Errorf("%s is over the limit of %d MiB", path, maxFileSize>>20)
	case strings.Contains(text, escapeMark): // UTF-16 is full of NULs
		return "", fmt.Errorf("%s is not UTF-8 text", path)
	}
	for line := range strings.Lines(text) {
		if len(line) > maxLineSize {
			return "", fmt.Errorf("%s has a line over the limit of %d KiB", path, maxLineSize>>10)
		}
	}
	return text, nil
}

// splitArgs splits a value into words, which the library does not do. It honours quotes, backslashes and comments.
func splitArgs(text string) []string {
	var (
		args  []string
		word  []byte
		quote byte
	)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && (strings.IndexByte(`\"'`, text[i+1]) >= 0 || quote == 0 && text[i+1] == ' '):
			i++
			word = append(word, text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word = append(word, c)
		case c == '"' || c == '\'':
			quote, word = c, append([]byte{}, word...) // "" is a word
		case c == '#' && word == nil:
			return args
		case c != ' ' && c != '\t':
			word = append(word, c)
		case word != nil:
			args, word = append(args, string(word)), nil
		}
	}
	if word != nil {
		args = append(args, string(word))
	}
	return args
}

// includedFiles lists the regular files that the patterns of an Include name.
func includedFiles(patterns []string, home string) []string {
	var files []string
	for _, pattern := range patterns {
		if rest, found := strings.CutPrefix(pattern, "~/"); found {
			pattern = filepath.Join(home, rest)
		} else if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(home, ".ssh", pattern)
		}
		matches, _ := filepath.Glob(pattern) // a malformed pattern matches nothing
		for _, match := range matches {
			if isRegular(match) {
				files = append(files, match)
			}
		}
	}
	return files
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
