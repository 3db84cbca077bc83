package browser_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"

	"alicectl/testenv/browser"
)

func TestRunsAPagesScript(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><script>document.title = 6 * 7</script>`)
	}))
	t.Cleanup(server.Close)
	tab := browser.Start(t)
	if err := chromedp.Do(tab, chromedp.Navigate(server.URL)); err != nil {
		t.Fatal(err)
	}
	if title, err := chromedp.Run(tab, chromedp.Title()); title != "42" {
		t.Errorf("the title is %q (%v), want 42", title, err)
	}
}
