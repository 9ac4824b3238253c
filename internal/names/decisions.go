package names

import (
	"crypto/sha256"
	"fmt"
)

// Decisions is where the document stream has the decisions on a conversation's commits.
// It has a digest of the key, since they outlast the conversation's erasure. No document's path has these tokens.
func Decisions(key Key) Path {
	digest := sha256.Sum256(fmt.Appendf(nil, "%d:%s", len(key), key))
	return Path(fmt.Sprintf("=turn.%x", digest[:16]))
}
