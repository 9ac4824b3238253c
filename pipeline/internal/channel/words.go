package channel

import (
	"slices"
	"strings"

	"github.com/turngate/turngate/internal/kit/text"
	"github.com/turngate/turngate/internal/limits"
)

// Note describes in brackets what is not plain text, with those of its details that are known.
func Note(label string, details ...string) string {
	return "[" + Join(": ", label, Join(", ", details...)) + "]"
}

// Placeholder stands in for content of a type that cannot be shown, so that the model knows that something was sent.
func Placeholder(contentType string) string {
	return Note("unsupported content", text.Line(contentType, limits.Label))
}

// Replying puts the text that a message replies to before the message's own.
func Replying(quoted, own string) string {
	return Note("replying to", text.Line(quoted, limits.Quote)) + " " + own
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}
