package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestEveryCheckHasAPlant(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "check.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	var checks int
	for node := range ast.Preorder(file) {
		spec, isValue := node.(*ast.ValueSpec)
		if !isValue || fmt.Sprint(spec.Type) != "check" {
			continue
		}
		checks++
		text, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
		if !slices.ContainsFunc(plants(), func(p plant) bool { return slices.Contains(p.checks, check(text)) }) {
			t.Errorf("no plant shows that %s can fail", spec.Names[0])
		}
	}
	if checks == 0 {
		t.Fatal("no check was found")
	}
}

func TestOnlyAnOpenIncidentOfAnOutageExcusesOne(t *testing.T) {
	alert := func(project, phase, kind string) string {
		return fmt.Sprintf(`{"project":%q,"phase":%q,"incident":{"id":%[3]q,"kind":%[3]q}}`, project, phase, kind)
	}
	for name, c := range map[string]struct {
		alerts []string
		want   bool
	}{
		"none":            {nil, false},
		"open":            {[]string{alert("lab", "opened", "crash")}, true},
		"ended":           {[]string{alert("lab", "opened", "crash"), alert("lab", "ended", "crash")}, false},
		"one of two":      {[]string{alert("lab", "opened", "hang"), alert("lab", "opened", "crash"), alert("lab", "ended", "crash")}, true},
		"another project": {[]string{alert("other", "opened", "crash")}, false},
		"no outage":       {[]string{alert("lab", "opened", "disk-filling")}, false},
	} {
		if got := hasOpenOutage(alertsOf(c.alerts, &replica{key: "lab"})); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestADeckDealsEveryCardBeforeAnyAgain(t *testing.T) {
	d, random := deck[int]{cards: []int{1, 2, 3, 4}}, rand.New(rand.NewPCG(1, 0))
	var dealt []int
	for range 4 {
		card, _ := d.deal(random, func(int) bool { return true })
		dealt = append(dealt, card)
	}
	if slices.Sort(dealt); !slices.Equal(dealt, d.cards) {
		t.Errorf("dealt %v", dealt)
	}
	if card, ok := d.deal(random, func(card int) bool { return card > 4 }); ok {
		t.Errorf("dealt %d, which does not suit", card)
	}
}
