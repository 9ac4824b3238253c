package browser

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/kit/secret"
	"github.com/turngate/turngate/internal/names"
)

const tokenPrefix = "tgc."

// Signer makes and checks the tokens of one namespace's conversations.
type Signer struct {
	Secret    string
	Namespace names.Namespace
}

// Mint returns a token that lasts until a time, to the millisecond.
func (s Signer) Mint(conversation string, expires time.Time) string {
	signed := fmt.Sprintf("turngate conversation token\n%s\n%d\n", s.Namespace, expires.UnixMilli())
	return fmt.Sprintf("%s%d.%s", tokenPrefix, expires.UnixMilli(), secret.Sign(s.Secret, signed, []byte(conversation)))
}

// Check returns when a token expires, and whether it is that conversation's and has not expired yet.
func (s Signer) Check(token, conversation string, now time.Time) (expires time.Time, valid bool) {
	digits, _, _ := strings.Cut(strings.TrimPrefix(token, tokenPrefix), ".")
	millis, _ := strconv.ParseInt(digits, 10, 64) // What is no number matches no token.
	expires = time.UnixMilli(millis)
	return expires, s.Secret != "" && secret.Same(token, s.Mint(conversation, expires)) && now.Before(expires)
}

// IsToken reports whether a text has the form of a conversation's token.
func IsToken(text string) bool { return strings.HasPrefix(text, tokenPrefix) }
