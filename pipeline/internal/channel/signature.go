package channel

import (
	"strconv"
	"time"

	"github.com/turngate/turngate/internal/limits"
)

// Fresh reports whether the time that a webhook's signature covers, in Unix seconds, is near enough that it is no replay.
func Fresh(stamp string) bool {
	seconds, _ := strconv.ParseInt(stamp, 10, 64) // Anything else is long ago.
	return time.Since(time.Unix(seconds, 0)).Abs() <= limits.SignatureLife
}
