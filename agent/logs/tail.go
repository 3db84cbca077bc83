package logs

import "syscall"

// Tail returns the last n lines that are not blank, redacted, of those written
// to a regular file at or after offset from. It looks no further back than 256
// KiB. A file shorter than from has been replaced since, and counts whole.
func Tail(path string, from int64, n int, secrets Secrets) ([]string, error) {
	file, err := openToRead(path, 0)
	if err != nil {
		return nil, err
	}
	defer file.handle.Close()
	// A rotation may have come between a secret and what announces it.
	if older, err := openToRead(rotationPath(path, 1), syscall.O_NOFOLLOW); err == nil {
		defer older.handle.Close()
		file.older = older
	}
	if from > file.Size() {
		from = 0
	}
	p, err := file.readRange(max(from, file.Size()-fileBytes, 0), file.Size())
	if err != nil {
		return nil, err
	}
	var lines []string
	for line := range p.lines(secrets) {
		if line.end > from && !isBlank(line.text) {
			lines = append(lines, line.text)
		}
	}
	return lastOf(lines, n), nil
}
