package browser

import (
	"fmt"
	"net/url"
	"slices"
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

const anyOrigin = "*"

// Origins are the sites whose pages may use a token.
type Origins []string

// Allow reports whether the value of an Origin header is among them.
func (o Origins) Allow(origin string) bool {
	return origin != "" && (slices.Contains(o, anyOrigin) || slices.Contains(o, origin))
}

// CheckOrigin reports a setting that no browser's Origin header would ever match.
func CheckOrigin(origin string) error {
	if origin == anyOrigin {
		return nil
	}
	u, err := url.Parse(origin)
	if err != nil || u.Host == "" || origin != strings.ToLower(u.Scheme+"://"+u.Host) || strings.Contains(u.Host, "*") ||
		u.Scheme == "https" && u.Port() == "443" || u.Scheme == "http" && u.Port() == "80" {
		return fmt.Errorf("%q is not an origin; write it like https://shop.example, in lower case and with no path or default port, or set *", origin)
	}
	return nil
}
