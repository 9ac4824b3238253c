package channel

import (
	"strconv"
	"time"

	"github.com/turngate/turngate/internal/kit/secret"
	"github.com/turngate/turngate/internal/limits"
)

// SignedLately reports whether a webhook has the wanted signature, and is no replay. The signature covers stamp, in Unix seconds.
func SignedLately(got, want, stamp string) bool {
	seconds, _ := strconv.ParseInt(stamp, 10, 64) // Anything else is long ago.
	return secret.Same(got, want) && time.Since(time.Unix(seconds, 0)).Abs() <= limits.SignatureLife
}
