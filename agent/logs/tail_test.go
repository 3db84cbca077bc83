package logs

import "testing"

func TestTail(t *testing.T) {
	const earlier = "earlier run\n" + banner
	for name, c := range map[string]struct {
		files []string
		from  int64
		n     int
		want  []string
	}{
		"last lines":       {[]string{"a\nb\n\n \nc token=x\r\nd"}, 0, 3, []string{"b", "c token=" + redacted, "d"}},
		"since an offset":  {[]string{earlier + adminToken + "\nfailed\n"}, int64(len(earlier)), 9, []string{redacted, "failed"}},
		"nothing since":    {[]string{"unfinished"}, 10, 9, nil},
		"inside a line":    {[]string{"password=abcdef\n"}, 11, 9, []string{"password=" + redacted}},
		"replaced since":   {[]string{"new\n"}, 999, 9, []string{"new"}},
		"after a rotation": {[]string{adminToken + "\n", banner}, 0, 9, []string{redacted}},
		"none wanted":      {[]string{"a\n"}, 0, 0, nil},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Tail(Path(homeWith(t, c.files...)), c.from, c.n, Secrets{})
			must(t, err)
			equal(t, got, c.want)
		})
	}
}
