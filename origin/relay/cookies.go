package relay

import (
	"net/http"
	"slices"
	"strings"
)

// cookieJar is the prefix of one target's cookies. A browser shares a host's
// cookies among all its ports, and targets can share a host.
//
// The headers are cut as text, since package http drops values that it dislikes.
type cookieJar string

// mark names the cookies that a Runtime sets as its own, and ties them to the host that they were set from.
func (prefix cookieJar) mark(header http.Header) {
	for i, cookie := range header["Set-Cookie"] {
		parts := strings.Split(cookie, ";")
		attributes := slices.DeleteFunc(parts[1:], func(attribute string) bool {
			name, _, _ := strings.Cut(attribute, "=")
			return strings.EqualFold(strings.TrimSpace(name), "Domain")
		})
		header["Set-Cookie"][i] = string(prefix) + strings.Join(parts[:1+len(attributes)], ";")
	}
}

// unmark leaves in a request only the Runtime's own cookies, as it named them.
func (prefix cookieJar) unmark(header http.Header) {
	var own []string
	for cookie := range strings.SplitSeq(strings.Join(header["Cookie"], ";"), ";") {
		if unmarked, found := strings.CutPrefix(strings.TrimSpace(cookie), string(prefix)); found {
			own = append(own, unmarked)
		}
	}
	header.Del("Cookie")
	if len(own) > 0 {
		header.Set("Cookie", strings.Join(own, "; "))
	}
}
