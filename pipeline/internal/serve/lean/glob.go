package lean

import (
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/kit/glob"
	"github.com/turngate/turngate/internal/limits"
)

// Glob returns a test for paths, or nil for an empty pattern. One without a slash is for the last segment, at any depth.
// Any other may begin at the top or in the folder that the prefix names, since callers expect both.
func Glob(prefix, pattern string) (func(path string) bool, error) {
	if pattern == "" {
		return nil, nil
	}
	if len(pattern) > limits.Pattern {
		return nil, fmt.Errorf("%w: the glob is too long; shorten it to %d bytes", gate.ErrInvalid, limits.Pattern)
	}
	whole := strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
	if !strings.Contains(pattern, "/") {
		whole = "**/" + pattern
	}
	expression, err := glob.Search.Compile(norm.NFC.String(whole))
	if err != nil {
		return nil, fmt.Errorf("%w: the glob %q is broken: %w", gate.ErrInvalid, pattern, err)
	}
	folder := strings.TrimSuffix(prefix, "/") + "/"
	return func(path string) bool {
		inner, inFolder := strings.CutPrefix(path, folder)
		return expression.MatchString(norm.NFC.String(path)) || inFolder && expression.MatchString(norm.NFC.String(inner))
	}, nil
}
