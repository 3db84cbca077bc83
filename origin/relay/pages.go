package relay

import (
	"embed"
	"net/http"
	"path"

	"alicectl/agent/api/fault"
)

//go:embed assets
var assets embed.FS

// writeAsset answers with one of the embedded files.
func writeAsset(w http.ResponseWriter, status int, name string) {
	content, err := assets.ReadFile("assets/" + name)
	if err != nil {
		refuse(w, fault.Errorf(codeNoRoute, "the relay has no such file"))
		return
	}
	// Package mime would read the system's tables, which may say anything.
	setOwnHeaders(w, map[string]string{
		".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8",
		".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml",
	}[path.Ext(name)])
	w.WriteHeader(status)
	_, _ = w.Write(content)
}
