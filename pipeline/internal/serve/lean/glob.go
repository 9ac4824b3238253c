package lean

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
)

// Glob returns a test for paths, or nil for an empty glob. One without a slash is for the last segment, at any depth.
// Any other may begin at the top or in the folder that the prefix names, since callers expect both.
func Glob(prefix, glob string) (func(path string) bool, error) {
	if glob == "" {
		return nil, nil
	}
	if len(glob) > limits.Pattern {
		return nil, fmt.Errorf("%w: the glob is too long; shorten it to %d bytes", gate.ErrInvalid, limits.Pattern)
	}
	start := "^"
	if !strings.Contains(glob, "/") {
		start = "(?:^|/)"
	}
	glob = strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/")
	expression, err := regexp.Compile(start + globExpression(norm.NFC.String(glob)) + "$")
	if err != nil {
		return nil, fmt.Errorf(`%w: the glob %q has a broken [set] or {choice}; mend it, or put \ before the bracket`, gate.ErrInvalid, glob)
	}
	folder := strings.TrimSuffix(prefix, "/") + "/"
	return func(path string) bool {
		inner, inFolder := strings.CutPrefix(path, folder)
		return expression.MatchString(norm.NFC.String(path)) || inFolder && expression.MatchString(norm.NFC.String(inner))
	}, nil
}

// globToken finds the parts of a glob: a wildcard, a set, an escaped character or a plain one.
var globToken = regexp.MustCompile(`(?s)\*\*/?|\[[^\]]+\]|\\?.`)

// globExpression translates a glob to a regular expression, which matches in linear time.
func globExpression(glob string) string {
	wildcards := map[string]string{"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
	var expression strings.Builder
	choices := 0
	for _, token := range globToken.FindAllString(glob, -1) {
		switch {
		case wildcards[token] != "":
			token = wildcards[token]
		case strings.HasPrefix(token, "[!"):
			token = "[^" + token[2:]
		case token[0] == '[':
		case token == "{":
			token, choices = "(?:", choices+1
		case token == "}" && choices > 0:
			token, choices = ")", choices-1
		case token == "," && choices > 0:
			token = "|"
		default:
			token = regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
		}
		expression.WriteString(token)
	}
	return expression.String()
}
