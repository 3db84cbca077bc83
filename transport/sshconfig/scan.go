package sshconfig

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxIncludeDepth is OpenSSH's own limit, and ends a file that includes itself.
const maxIncludeDepth = 16

const maxFileSize = 16 << 20

// blanks are all that ssh takes for white space. A no-break space is part of a word.
const blanks = " \t\r"

// directive is one line of a configuration file.
type directive struct {
	// keyword is in lower case.
	keyword string
	args    []string
	// raw is all that follows the keyword, for values that are shell commands.
	raw string
	// place is file:line.
	place string
}

func userConfigFile(environ Environ, configFile string) string {
	if configFile != "" || environ.Get("HOME") == "" {
		return configFile
	}
	return filepath.Join(environ.Get("HOME"), ".ssh", "config")
}

// scanAll lists the lines of the user's file and of all that it might include, in no useful order.
func scanAll(environ Environ, configFile string) []directive {
	var all []directive
	seen := map[string]bool{}
	for queue := []string{userConfigFile(environ, configFile)}; len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] || !isRegular(queue[0]) { // a pipe is for ssh to read
			continue
		}
		seen[queue[0]] = true
		directives, _ := scanFile(queue[0]) // an unreadable file adds nothing
		for _, line := range directives {
			if line.keyword == "include" {
				queue = append(queue, includedFiles(line.args, environ.Get("HOME"))...)
			}
		}
		all = append(all, directives...)
	}
	return all
}

func scanFile(path string) ([]directive, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(content) > maxFileSize:
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, maxFileSize>>20)
	case slices.Contains(content, 0): // as UTF-16 does, of which no line would be understood
		return nil, fmt.Errorf("%s is not UTF-8 text", path)
	}
	var directives []directive
	for index, line := range strings.Split(string(content), "\n") {
		line = strings.TrimRight(strings.TrimLeft(strings.TrimPrefix(line, "\ufeff"), blanks), blanks+"\f")
		end := strings.IndexAny(line, " \t=")
		if end <= 0 || line[0] == '#' {
			continue
		}
		raw := strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(line[end:], blanks), "="), blanks)
		directives = append(directives, directive{
			keyword: strings.ToLower(line[:end]), args: splitArgs(raw), raw: raw,
			place: fmt.Sprintf("%s:%d", path, index+1),
		})
	}
	return directives, nil
}

// splitArgs honours quotes, backslashes and a comment that begins a word.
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
