package service

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// A seal is a comment with the digest of all that follows it. It tells what we
// wrote from what someone has edited since, and holds no text of the user's.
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
