package tunnel

import (
	"context"
	"net"
	"net/http"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// distantRoundTrip is the round trip from which a link is taken to be slower than compression. A wired LAN's is well below it.
const distantRoundTrip = 2 * time.Millisecond

// isPartOfPage reports whether a browser asks for something that it needs to draw a page, which is mostly text and seldom large.
// Only that is compressed. The agent's streams share one SSH channel, where a download would hold up the rest,
// so downloads, uploads, media, event streams and WebSockets keep channels of their own.
func isPartOfPage(request *http.Request) bool {
	header := request.Header
	if request.Method != http.MethodGet || request.ContentLength != 0 ||
		header.Get("Upgrade") != "" || header.Get("Range") != "" || strings.Contains(header.Get("Accept"), "text/event-stream") {
		return false
	}
	switch header.Get("Sec-Fetch-Dest") {
	case "script", "style", "worker", "font", "image":
		return true
	case "empty": // a script's fetch, or a link's download
		return header.Get("Sec-Fetch-Mode") != "navigate"
	case "document": // OpenAlice's files are downloaded from its API
		return !strings.HasPrefix(request.URL.Path, "/api/")
	default:
		return false
	}
}

// noteDial learns from a dial, which takes one round trip. A slow one proves nothing, since either end may have been busy.
func (p *path) noteDial(took time.Duration) {
	if took < distantRoundTrip || p.target.Machine.IsLocal() {
		p.near.Store(true)
	}
}

// dialCompressed waits for no answer. The agent itself confirms where the connection leads, before it passes anything on.
func (p *path) dialCompressed(ctx context.Context, _, _ string) (net.Conn, error) {
	stream, err := p.session.OpenWeb(ctx, api.WebParams{Selection: p.target.Selection, Instance: p.instance})
	if err != nil {
		return nil, p.cannotConnect(err)
	}
	opened := p.newConn(api.Decompress(stream))
	opened.refusal = stream.Refusal
	return opened, nil
}

func (p *path) cannotConnect(err error) error {
	return noConnection{fault.Wrap(err, "cannot connect to %s", p.target.Pair())}
}
