package install

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/testenv/mirror"
)

// serveFuzzed starts a server on loopback, and returns its address, with a password, and the way to set its handler.
func serveFuzzed(f *testing.F) (address *url.URL, handle func(http.HandlerFunc)) {
	var handler atomic.Pointer[http.HandlerFunc]
	running := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*handler.Load())(w, r) }))
	f.Cleanup(running.Close)
	address = &url.URL{Scheme: "http", Host: running.Listener.Addr().String(), User: url.UserPassword("ada", "hunter2")}
	return address, func(next http.HandlerFunc) { handler.Store(&next) }
}

func FuzzAManifestLeadsOnlyToItsOwnFiles(f *testing.F) {
	const platform = "linux-x64"
	sum := strings.Repeat("ab", 32)
	f.Add(`{"channel":"stable","version":"0.94.0"}`, sum+"  name\n", uint8(0))
	f.Add(`{"channel":"beta","version":"0.95.0-beta.1"}`, "<html>", uint8(1))
	f.Add(`{"channel":"dev","version":"0.95.0-x","commit":"abcdef0","targets":[{"platform":"linux","arch":"x64","sha256":"`+sum+`"}]}`, "", uint8(2))
	f.Add(`{"channel":"dev","version":"0.95.0/../..","commit":"../../x"}`, "", uint8(2))
	base, handle := serveFuzzed(f)
	published := server{getenv: func(name string) string {
		return map[string]string{envDownloads: base.String() + "/base", envAssets: base.String() + "/base"}[name]
	}}
	f.Fuzz(func(t *testing.T, manifestText, checksumText string, choice uint8) {
		handle(func(w http.ResponseWriter, r *http.Request) {
			text := manifestText
			if strings.HasSuffix(r.URL.Path, checksumSuffix) {
				text = checksumText
			}
			_, _ = w.Write([]byte(text))
		})
		source := &Source{Channel: []api.Channel{api.ChannelStable, api.ChannelBeta, api.ChannelDev}[choice%3]}
		found, err := published.newest(t.Context(), source.Channel)
		source.Version = found.Version
		if source.Channel == api.ChannelDev {
			source.dev = &found
		}
		var sum string
		if err == nil {
			sum, err = published.checksum(t.Context(), source.Version, platform, source.dev)
		}
		if err != nil {
			code := fault.CodeOf(err)
			if (code != api.CodeDownload && code != api.CodeNoRelease) || len(err.Error()) > 1000 || strings.Contains(err.Error(), "hunter2@") {
				t.Fatalf("%s: %v", code, err)
			}
			return
		}
		name := archiveName(source.Version, platform)
		address, err := published.fileAddress(source.Version, source.dev, name)
		if err != nil || address.Host != base.Host || !strings.HasPrefix(path.Clean(address.Path), "/base/") || path.Base(address.Path) != name {
			t.Fatalf("the archive is at %v: %v", address, err)
		}
		cached := cache("/cache").path(download{label: source.label(platform), sha256: sum}, wholeSuffix)
		if !api.IsSHA256(sum) || filepath.Dir(cached) != "/cache" {
			t.Fatalf("the archive is kept in %s", cached)
		}
	})
}

// The cache begins with a whole file and a part, either of which may be damaged or cut, and the server may not know ranges.
func FuzzTheCacheGivesOnlyThePublishedArchive(f *testing.F) {
	release := mirror.Fake("/bin/true", "0.94.0")
	published := release.Archive()
	f.Add(uint16(0), uint16(0), []byte{}, true)
	f.Add(uint16(len(published)), uint16(9), []byte{}, true)
	f.Add(uint16(9), uint16(len(published)), []byte("more"), true)
	f.Add(uint16(0), uint16(100), []byte("damage"), false)
	address, handle := serveFuzzed(f)
	wanted := download{label: "label", version: release.Version, platform: release.Platform, sha256: mirror.Checksum(published), address: address}
	f.Fuzz(func(t *testing.T, wholeBytes, partBytes uint16, damage []byte, resumes bool) {
		handle(func(w http.ResponseWriter, r *http.Request) {
			if !resumes {
				r.Header.Del("Range")
			}
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(published))
		})
		c := cache(t.TempDir())
		for suffix, size := range map[string]uint16{wholeSuffix: wholeBytes, partialSuffix: partBytes} {
			content := append(bytes.Clone(published[:int(size)%(len(published)+1)]), damage...)
			if err := os.WriteFile(c.path(wanted, suffix), content, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		found, err := c.get(t.Context(), wanted, nil)
		if content, _ := os.ReadFile(found.path); err != nil || !bytes.Equal(content, published) {
			t.Fatalf("the cache gave %d bytes of %d: %v", len(content), len(published), err)
		}
	})
}
