package mirror

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/proc"
)

// TB is the part of testing.TB that a mirror needs.
type TB interface {
	Cleanup(func())
}

// Server is a mirror of OpenAlice's download host and of its release assets.
type Server struct {
	URL    string
	server *httptest.Server

	mu       sync.Mutex
	files    map[string][]byte
	requests []string
	cutAfter int
}

// Start runs a mirror on loopback until the test ends. It has no releases yet.
func Start(tb TB) *Server {
	s := &Server{files: map[string][]byte{}}
	s.server = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.server.URL
	tb.Cleanup(s.server.Close)
	return s
}

// Use is environ with OpenAlice's variables pointing to the mirror.
func (s *Server) Use(environ proc.Environ) proc.Environ {
	return environ.With("OPENALICE_DOWNLOAD_BASE_URL", s.URL).With("OPENALICE_RELEASE_ASSET_BASE_URL", s.URL+"/assets")
}

// Put serves a file, in place of any that has the path.
func (s *Server) Put(path string, content []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[path] = content
}

// ArchivePath is where the mirror has a stable or beta release. Its checksum is there with ".sha256" added.
func ArchivePath(r Release) string { return "/assets/v" + r.Version + "/" + r.ArchiveName() }

// Publish serves the releases, which are one version for different platforms, as the newest of a channel. Earlier ones stay.
func (s *Server) Publish(channel api.Channel, releases ...Release) {
	version, commit := releases[0].Version, releases[0].ID().Identity
	var targets []string
	for _, r := range releases {
		packed := r.Archive()
		sum := Checksum(packed)
		if channel == api.ChannelDev {
			system, arch, _ := strings.Cut(r.Platform, "-")
			targets = append(targets, fmt.Sprintf(`{"platform":%q,"arch":%q,"sha256":%q,"contentIdentity":%q}`, system, arch, sum, r.ID().Identity))
			s.Put("/cli/dev/releases/"+commit+"/"+r.ArchiveName(), packed)
			continue
		}
		s.Put(ArchivePath(r), packed)
		s.Put(ArchivePath(r)+".sha256", []byte(sum+"  "+r.ArchiveName()+"\n"))
	}
	more := ""
	if channel == api.ChannelDev {
		more = fmt.Sprintf(`,"schemaVersion":1,"commit":%q,"targets":[%s]`, commit, strings.Join(targets, ","))
	}
	dirs := map[api.Channel]string{api.ChannelBeta: "/beta", api.ChannelDev: "/cli/dev"}
	s.Put(dirs[channel]+"/manifest.json", fmt.Appendf(nil,
		`{"channel":%q,"version":%q,"releaseNotesUrl":"%[3]s/notes","installer":{"url":"%[3]s/install","versionedUrl":"%[3]s/install","sha256":%[4]q}%[5]s}`,
		channel, version, s.URL, Checksum(nil), more))
}

// CutAfter ends the next download of an archive after that many bytes.
func (s *Server) CutAfter(bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cutAfter = bytes
}

// GoDown answers every request from now on with status 503.
func (s *Server) GoDown() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files = nil
}

// Requests are the paths that were asked for, each followed by its Range if it had one.
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]string(nil), s.requests...)
}

// Downloads counts the requests for a whole archive.
func (s *Server) Downloads() int {
	count := 0
	for _, request := range s.Requests() {
		if strings.HasSuffix(request, ".tar.gz") {
			count++
		}
	}
	return count
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, strings.TrimSpace(r.URL.Path+" "+r.Header.Get("Range")))
	content, found := s.files[r.URL.Path]
	isDown, cut := s.files == nil, 0
	if strings.HasSuffix(r.URL.Path, ".tar.gz") {
		cut, s.cutAfter = s.cutAfter, 0
	}
	s.mu.Unlock()
	switch {
	case isDown:
		w.WriteHeader(http.StatusServiceUnavailable)
	case !found:
		http.NotFound(w, r)
	case cut > 0:
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		_, _ = w.Write(content[:cut]) // the server closes a connection whose body is short
	default:
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}
}
