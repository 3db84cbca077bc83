package install

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe/nss"
)

// OpenAlice's addresses, and the variables by which its own installer takes others.
const (
	envDownloads     = "OPENALICE_DOWNLOAD_BASE_URL"
	defaultDownloads = "https://download.openalice.ai"
	envAssets        = "OPENALICE_RELEASE_ASSET_BASE_URL"
	defaultAssets    = "https://github.com/TraderAlice/OpenAlice/releases/download"
	envInstaller     = "OPENALICE_INSTALL_URL"
	defaultInstaller = "https://openalice.ai/install"
	// envAnyManifest is the one that openalice update obeys, whatever the channel.
	envAnyManifest = "OPENALICE_UPDATE_MANIFEST_URL"
)

const (
	checksumSuffix = ".sha256"
	// maxAnswer bounds a manifest or a checksum file.
	maxAnswer = 1 << 20
	// stallLimit is how long the server may stay silent.
	stallLimit   = 30 * time.Second
	maxRedirects = 10
)

var errRedirect = errors.New("it redirects")

// server is where releases are published.
type server struct {
	getenv func(string) string
}

// manifest names the newest release of a channel.
type manifest struct {
	Channel  api.Channel `json:"channel"`
	Version  string      `json:"version"`
	NotesURL string      `json:"releaseNotesUrl"`
	// Commit and Targets are set for the dev channel.
	Commit  string `json:"commit"`
	Targets []struct {
		OS       string `json:"platform"`
		Arch     string `json:"arch"`
		SHA256   string `json:"sha256"`
		Identity string `json:"contentIdentity"`
	} `json:"targets"`
}

// address is the URL in a variable, or else fallback. A bad value is not quoted, since it may hold a password.
func (s server) address(variable, fallback string) (*url.URL, error) {
	address, err := url.Parse(cmp.Or(strings.TrimSpace(s.getenv(variable)), fallback))
	if err != nil || (address.Scheme != "https" && address.Scheme != "http") || address.Host == "" {
		return nil, fault.Errorf(fault.CodeUsage, "%s is not an http or https URL", variable).WithHint("correct it, or unset it")
	}
	return address, nil
}

// shown is an address without the parts that may hold a secret.
func shown(address *url.URL) string {
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}

func (s server) manifestAddress(channel api.Channel) (*url.URL, error) {
	for _, variable := range []string{"OPENALICE_" + strings.ToUpper(string(channel)) + "_MANIFEST_URL", envAnyManifest} {
		if strings.TrimSpace(s.getenv(variable)) != "" {
			return s.address(variable, "")
		}
	}
	base, err := s.address(envDownloads, defaultDownloads)
	if err != nil {
		return nil, err
	}
	dirs := map[api.Channel]string{api.ChannelBeta: "beta", api.ChannelDev: "cli/dev"}
	return base.JoinPath(dirs[channel], "manifest.json"), nil
}

func archiveName(version, platform string) string {
	return "openalice-cli-" + version + "-" + platform + ".tar.gz"
}

// fileAddress is that of an archive or its checksum. dev is nil unless it is a dev build's.
func (s server) fileAddress(version string, dev *manifest, name string) (*url.URL, error) {
	variable, fallback, dir := envAssets, defaultAssets, "v"+version
	if dev != nil {
		variable, fallback, dir = envDownloads, defaultDownloads, "cli/dev/releases/"+dev.Commit
	}
	base, err := s.address(variable, fallback)
	if err != nil {
		return nil, err
	}
	return base.JoinPath(dir, name), nil
}

func (s server) newest(ctx context.Context, channel api.Channel) (manifest, error) {
	var found manifest
	address, err := s.manifestAddress(channel)
	if err != nil {
		return found, err
	}
	text, err := getSmall(ctx, address)
	if err != nil {
		return found, fault.Wrap(err, "the newest %s release is not known", channel)
	}
	isReadable := json.Unmarshal(text, &found) == nil && api.IsVersion(found.Version)
	switch {
	case !isReadable || (channel == api.ChannelDev && !regexp.MustCompile(`^[0-9a-f]{7,64}$`).MatchString(found.Commit)):
		return found, fault.Errorf(api.CodeDownload, "%s is not a manifest of OpenAlice's releases", shown(address)).WithHint(hintOtherPage)
	case found.Channel != channel:
		return found, fault.Errorf(api.CodeDownload, "%s is the manifest of channel %.40q, not of %s", shown(address), found.Channel, channel)
	}
	return found, checkChannel(channel, found.Version, api.CodeDownload)
}

// checksum is the SHA-256 that OpenAlice publishes for an archive.
func (s server) checksum(ctx context.Context, version, platform string, dev *manifest) (string, error) {
	if dev != nil {
		for _, target := range dev.Targets {
			if target.OS+"-"+target.Arch == platform && api.IsSHA256(target.SHA256) {
				return target.SHA256, nil
			}
		}
		return "", fault.Errorf(api.CodeNoRelease, "the newest dev build has no archive for %s", platform)
	}
	address, err := s.fileAddress(version, nil, archiveName(version, platform)+checksumSuffix)
	if err != nil {
		return "", err
	}
	text, err := getSmall(ctx, address)
	if fault.CodeOf(err) == api.CodeNoRelease {
		return "", fault.Wrap(err, "there is no release %s of OpenAlice for %s", version, platform).
			WithHint("leave the version out for the newest; native releases begin with 0.90.2")
	}
	if err != nil {
		return "", err
	}
	sum := parseChecksum(text)
	if sum == "" {
		return "", fault.Errorf(api.CodeDownload, "%s is not a checksum", shown(address)).WithHint(hintOtherPage)
	}
	return sum, nil
}

func getSmall(ctx context.Context, address *url.URL) ([]byte, error) {
	answer, err := get(ctx, address, 0)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return io.ReadAll(io.LimitReader(answer, maxAnswer))
}

// answer is a file from the server, from offset on. Its errors have api.CodeDownload.
type answer struct {
	offset int64
	// size is that of the whole file, or 0 if it is not known.
	size int64

	body    io.ReadCloser
	stall   *time.Timer
	end     context.CancelCauseFunc
	explain func(error) error
}

// get asks for a file from an offset on. The server may send it from its start instead.
func get(ctx context.Context, address *url.URL, offset int64) (*answer, error) {
	asking, end := context.WithCancelCause(ctx)
	a := &answer{end: end, body: http.NoBody}
	a.stall = time.AfterFunc(stallLimit, func() { end(fmt.Errorf("it sent nothing for %s", stallLimit)) })
	a.explain = func(err error) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if failure, isURL := errors.AsType[*url.Error](err); isURL {
			err = failure.Err // without the URL, which after a redirect is signed
		}
		return fault.Errorf(api.CodeDownload, "%s cannot be downloaded: %v", shown(address), cmp.Or(context.Cause(asking), err)).
			WithHint("%s", downloadHint(err))
	}
	if err := a.begin(asking, address, offset); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

func (a *answer) begin(ctx context.Context, address *url.URL, offset int64) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return a.explain(err)
	}
	request.Header.Set("User-Agent", "alicectl/"+api.Release)
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	client := http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, DisableCompression: true, DialContext: nss.DialContext},
		CheckRedirect: checkRedirect,
	}
	response, err := client.Do(request)
	if err != nil {
		return a.explain(err)
	}
	a.body = response.Body
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		a.size = max(response.ContentLength, 0)
	case status == http.StatusPartialContent && offset > 0:
		a.offset, a.size = offset, offset+max(response.ContentLength, 0)
	case status == http.StatusRequestedRangeNotSatisfiable && offset > 0: // there is no more
		a.offset, a.size, a.body = offset, offset, http.NoBody
		response.Body.Close()
	case status == http.StatusNotFound:
		return fault.Errorf(api.CodeNoRelease, "%s does not exist", shown(address))
	default:
		return a.explain(statusError(status))
	}
	return nil
}

// checkRedirect keeps a download on HTTPS. OpenAlice signs nothing, so that is all that vouches for a release.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	switch {
	case len(earlier) >= maxRedirects:
		return fmt.Errorf("%w too often", errRedirect)
	case earlier[len(earlier)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		return fmt.Errorf("%w to an address without HTTPS", errRedirect)
	}
	return nil
}

func (a *answer) Read(p []byte) (int, error) {
	a.stall.Reset(stallLimit)
	n, err := a.body.Read(p)
	a.stall.Stop()
	if err != nil && err != io.EOF { //nolint:errorlint // only this very value is a reader's proper end
		err = a.explain(err)
	}
	return n, err
}

// Close ends the request.
func (a *answer) Close() {
	a.stall.Stop()
	a.body.Close()
	a.end(nil)
}
