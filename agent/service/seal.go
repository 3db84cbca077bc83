package service

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// A seal is a comment that holds the digest of the rest of the file. It shows whether someone has edited the file since we
// wrote it.
const (
	unitSeal  = "# Written by alicectl, which will not replace it once edited. Digest %x\n"
	plistSeal = "<!-- Written by alicectl, which will not replace it once edited. Digest %x -->\n"
)

func seal(prologue, format, body string) string {
	digest := sha256.Sum256([]byte(body))
	return prologue + fmt.Sprintf(format, digest[:8]) + body
}

// isSealed reports whether content is exactly as Render made it.
func isSealed(content string) bool {
	_, body, _ := strings.Cut(strings.TrimPrefix(content, xmlDeclaration), "\n")
	return content == seal("", unitSeal, body) || content == seal(xmlDeclaration, plistSeal, body)
}
