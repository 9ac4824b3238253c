package lean_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline/internal/serve/lean"
)

// The letters include those whose cases differ in length or number three, such as the Kelvin sign and the final sigma.
func TestASearchFindsTheLinesThatItsExpressionMatches(t *testing.T) {
	letters := []string{"a", "A", "b", "k", "K", "\u212A", "s", "ſ", "σ", "ς", "Σ", "語", " "}
	parts := append([]string{"|", "(a|b)", "(ab)+", "(ks)?", "(?i:kσ)", "(s|)", "b*", "a{0,2}", "k{2}", "[ab]", "[Aa]", ".", "^", "$", `\b`}, letters...)
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from []string, most int) (text string) {
		for range 1 + random.IntN(most) {
			text += from[random.IntN(len(from))]
		}
		return text
	}
	for range 2000 {
		pattern := api.Pattern{Text: pick(parts, 4), Regex: true, IgnoreCase: random.IntN(2) == 0}
		expression := regexp.MustCompile(map[bool]string{true: "(?i)"}[pattern.IgnoreCase] + pattern.Text)
		var lines []string
		var want, got []int
		for number := 1; number <= 10; number++ {
			line := pick(letters, 8)
			lines = append(lines, line)
			if expression.MatchString(line) {
				want = append(want, number)
			}
		}
		search, err := lean.NewSearch(pattern, 0, func() bool { return false })
		testkit.OK(t, err)
		search.Scan("a", strings.Join(lines, "\r\n"), 0)
		for _, match := range search.Found().Matches {
			got = append(got, match.Line)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%+v in %q found lines %v, want %v", pattern, lines, got, want)
		}
	}
}
