package names

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/turngate/turngate/internal/limits"
)

// Path is a document's path as subject tokens: one for each segment, escaped like a [Key].
type Path string

// AllPaths stands for every document.
const AllPaths Path = ">"

// PathOf returns the tokens of a path.
func PathOf(path string) (Path, error) {
	segments := strings.Split(path, "/")
	switch {
	case path == "":
		return "", errors.New("the path is missing; give one like notes/plan.md")
	case len(path) > limits.DocumentPath || len(segments) > limits.PathSegments:
		return "", fmt.Errorf("the path is too long; shorten it to %d bytes and %d segments", limits.DocumentPath, limits.PathSegments)
	case !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl):
		return "", errors.New("the path has a control character, or is not UTF-8; use printable text")
	case strings.Contains(path, `\`):
		return "", errors.New("the path has a backslash; separate its segments with /")
	}
	for i, segment := range segments {
		if segment == "" || segment == "." || segment == ".." {
			return "", fmt.Errorf(`the path %q has a segment that is empty, "." or ".."; write it like notes/plan.md`, path)
		}
		segments[i] = string(escape(segment))
	}
	return Path(strings.Join(segments, ".")), nil
}

// Under is a wildcard that covers every path with the prefix, and perhaps others in its folder.
func Under(prefix string) (Path, error) {
	end := strings.LastIndexByte(prefix, '/')
	if end < 0 {
		return AllPaths, nil
	}
	folder, err := PathOf(prefix[:end])
	return folder + "." + AllPaths, err
}

// DocumentPath returns the path that the subject of a document, or of its refusals, stands for.
func DocumentPath(subject string) string {
	segments := strings.Split(subject, ".")[2:]
	for i, token := range segments {
		segments[i] = Key(token).Conversation()
	}
	return strings.Join(segments, "/")
}

// Decisions is where the document stream has the decisions on a conversation's commits.
// It has a digest of the key, since they outlast the conversation's erasure. No document's path has these tokens.
func Decisions(key Key) Path {
	digest := sha256.Sum256(fmt.Appendf(nil, "%d:%s", len(key), key))
	return Path(fmt.Sprintf("=turn.%x", digest[:16]))
}
