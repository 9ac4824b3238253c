package worker

import (
	"fmt"
	"time"
)

// withDate ends a system text with the date and the hour. It has no minutes, so that a provider's cache of the prompt lasts.
func withDate(system string, now time.Time) string {
	return fmt.Sprintf("%s\n\nIt is now %s, between %[3]s:00 and %[3]s:59 (UTC%s).", system, now.Format("Monday, 2 January 2006"), now.Format("15"), now.Format("-07:00"))
}
