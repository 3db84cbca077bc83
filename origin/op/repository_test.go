package op

import (
	"slices"
	"strings"
	"testing"
)

func TestAVariableHasTheValueThatAShellWouldGiveIt(t *testing.T) {
	for line, want := range map[string]string{
		`A=x`: "A=x", `export A="x y"`: "A=x y", `A='x "y"'`: `A=x "y"`, "A=x#y\r": "A=x#y", `A="x # y"`: "A=x # y",
		`A="x" # the "new" key`: "A=x", `A='x'  # old`: "A=x",
	} {
		if got, err := RepositoryVariables("# keys\n"+line, "keys.env"); err != nil || !slices.Equal(got, []string{want}) {
			t.Errorf("%s gives %q: %v", line, got, err)
		}
	}
}

func FuzzRepositoryVariablesQuoteNoValue(f *testing.F) {
	f.Add("export A='x'\n# comment\nB=\"y\" # why\r\n")
	f.Add("RESTIC_PASSWORD=")
	f.Add("A ")
	f.Fuzz(func(t *testing.T, text string) {
		const secret = "/hunter2"
		variables, err := RepositoryVariables(text+secret, "keys.env")
		if err != nil && strings.Contains(err.Error(), secret) {
			t.Fatal(err)
		}
		for _, variable := range variables {
			name, value, _ := strings.Cut(variable, "=")
			isOwn := strings.HasPrefix(name, "RESTIC_PASSWORD") || strings.HasPrefix(name, "RESTIC_REPOSITORY")
			if name == "" || isOwn || strings.ContainsAny(variable, "\x00\n") || !strings.Contains(text+secret, value) {
				t.Fatalf("it gives %q", variable)
			}
		}
	})
}
