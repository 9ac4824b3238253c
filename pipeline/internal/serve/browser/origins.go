package browser

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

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
