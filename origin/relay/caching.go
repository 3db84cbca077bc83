package relay

import (
	"mime"
	"net/http"
	"path"
	"strings"
	"unicode"
)

// setLifetime tells the browser how long to keep OpenAlice's own files, where OpenAlice does not.
// A file that is named by its content never changes. The page that names those files changes with each update.
func setLifetime(response *http.Response) {
	header := response.Header
	switch {
	case response.Request.Method != http.MethodGet || response.StatusCode != http.StatusOK:
	case header.Get("Cache-Control") != "" || header.Get("Expires") != "":
	case isHTML(header): // also OpenAlice's answer for an asset that it does not have
		header.Set("Cache-Control", "no-cache")
	case isHashedAsset(response.Request.URL.Path) && header.Get("Set-Cookie") == "":
		header.Set("Cache-Control", "private, max-age=31536000, immutable")
	}
}

func isHTML(header http.Header) bool {
	kind, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	return kind == "text/html"
}

// isHashedAsset recognises the names that OpenAlice's bundler gives, such as /assets/index-CYvAEDV1.js.
// A word of the same length, as in user-settings.js, is not taken for a hash.
func isHashedAsset(urlPath string) bool {
	const hashLength = 8
	dir, name := path.Split(urlPath)
	stem := strings.TrimSuffix(name, path.Ext(name))
	cut := len(stem) - hashLength
	if dir != "/assets/" || cut < 2 || stem[cut-1] != '-' {
		return false
	}
	return strings.ContainsFunc(stem[cut:], func(r rune) bool { return unicode.IsUpper(r) || unicode.IsDigit(r) })
}
