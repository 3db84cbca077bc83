package bench

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// figure is a measured number with its unit.
type figure struct {
	value float64
	unit  string
}

func mib(value float64) figure { return figure{value, "MiB"} }

// String keeps three significant digits.
func (f figure) String() string {
	if f.unit == "ms" && f.value >= 1000 {
		f = figure{f.value / 1000, "s"}
	}
	decimals := 0
	if f.value != math.Trunc(f.value) {
		decimals = max(0, min(2, 2-int(math.Floor(math.Log10(math.Abs(f.value))))))
	}
	return strings.TrimSpace(strconv.FormatFloat(f.value, 'f', decimals, 64) + " " + f.unit)
}

// row is a figure, perhaps beside a peer's, and perhaps with a target.
type row struct {
	what string
	ours figure
	peer string
	// theirs is the peer's figure.
	theirs figure
	// most bounds the ratio to the peer or, with no peer, the figure itself. Nil is no target.
	most *float64
}

func (r row) judged() float64 {
	if r.peer == "" {
		return r.ours.value
	}
	return r.ours.value / r.theirs.value
}

func (r row) String() string {
	var peer, ratio, target string
	if r.peer != "" {
		peer, ratio = r.peer+": "+r.theirs.String(), fmt.Sprintf("%.2f", r.judged())
	}
	if r.most != nil {
		target = figure{*r.most, r.ours.unit}.String()
		if r.peer != "" {
			target = fmt.Sprintf("%gx", *r.most)
		}
		if r.isMissed() {
			target += ": **missed**"
		} else {
			target += ": met"
		}
	}
	return "| " + strings.Join([]string{r.what, r.ours.String(), peer, ratio, target}, " | ") + " |"
}

func (r row) isMissed() bool {
	return r.most != nil && (r.judged() > *r.most || math.IsNaN(r.judged()))
}

type table struct{ rows []row }

// String is Markdown.
func (t *table) String() string {
	var text strings.Builder
	text.WriteString("\n| Measure | alicectl | Peer | Ratio | Target, at most |\n|---|---|---|---|---|\n")
	var targets, missed int
	for _, r := range t.rows {
		fmt.Fprintln(&text, r)
		if r.most != nil {
			targets++
		}
		if r.isMissed() {
			missed++
		}
	}
	fmt.Fprintf(&text, "\n%d of %d targets missed\n", missed, targets)
	return text.String()
}

// note records a figure.
func (t trial) note(r row) {
	if !t.isUsual() && !t.targetsHoldAtAnySize {
		r.most = nil
	}
	t.results.rows = append(t.results.rows, r)
}

// growth bounds a figure of the larger trial by the usual one's, if that was run.
func (t trial) growth(large, usual string, most float64) {
	find := func(what string) int {
		return slices.IndexFunc(t.results.rows, func(r row) bool { return r.what == what })
	}
	rows := t.results.rows
	if !t.isUsual() && find(usual) >= 0 {
		t.results.rows = append(t.results.rows,
			row{what: large, ours: rows[find(large)].ours, peer: "the usual size", theirs: rows[find(usual)].ours, most: &most})
	}
}

func TestARowSaysWhetherItsTargetIsMet(t *testing.T) {
	for want, r := range map[string]row{
		"| a | 1.23 s | ssh: 1 s | 1.23 | 1.1x: **missed** |": {
			what: "a", ours: figure{1234, "ms"}, peer: "ssh", theirs: figure{1000, "ms"}, most: new(1.1),
		},
		"| b | 12.3 MiB |  |  | 20 MiB: met |": {what: "b", ours: mib(12.34), most: new(20.0)},
		"| c | 1 |  |  | 0: **missed** |":      {what: "c", ours: figure{value: 1}, most: new(0.0)},
		"| d | 0.04 ms |  |  |  |":             {what: "d", ours: figure{0.041, "ms"}},
	} {
		if got := r.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
