// Package secret checks tokens and signatures.
package secret

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
)

// Same compares two secrets in constant time. An empty want matches nothing.
func Same(got, want string) bool {
	a, b := sha256.Sum256([]byte(got)), sha256.Sum256([]byte(want))
	return want != "" && hmac.Equal(a[:], b[:])
}

// Sign returns the hex HMAC-SHA256 of prefix and body.
func Sign(key, prefix string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(prefix))
	mac.Write(body)
	return hex.EncodeToString(mac.Sum(nil))
}
