package registry

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"alicectl/agent/api/fault"
)

// Suggest returns the candidate that word is most likely a typo of, or "" if
// none is close. Among equals the first wins.
func Suggest(word string, candidates []string) string {
	if word == "" {
		return ""
	}
	word = strings.ToLower(word)
	best, tooFar := "", max(1, (utf8.RuneCountInString(word)+1)/3)+1
	for _, candidate := range candidates {
		if typos := countTypos(word, strings.ToLower(candidate)); typos < tooFar {
			best, tooFar = candidate, typos
		}
	}
	return best
}

// countTypos is the edit distance, except that mixing up the letters or
// stopping early is one typo.
func countTypos(word, meant string) int {
	distance := levenshtein.ComputeDistance(word, meant)
	mixedUp := distance == 2 && slices.Equal(sortedLetters(word), sortedLetters(meant))
	cutShort := len(word) >= 3 && strings.HasPrefix(meant, word)
	if mixedUp || cutShort {
		return min(distance, 1)
	}
	return distance
}

func sortedLetters(word string) []rune { return slices.Sorted(slices.Values([]rune(word))) }

func didYouMean(err *fault.Error, word string, candidates []string) *fault.Error {
	if meant := Suggest(word, candidates); meant != "" {
		return err.WithHint("did you mean %s?", meant)
	}
	return err
}
