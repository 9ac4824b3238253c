package admin

import (
	"context"
	"time"

	"github.com/turngate/turngate/internal/usage"
)

type (
	// Usage is the turns, discards, waits and tokens of all workers, in total and by the hour.
	Usage = usage.Report
	// UsagePeriod is one hour or one day of that.
	UsagePeriod = usage.Period
	// UsageSummary is the counts and the waits of any of them.
	UsageSummary = usage.Summary
	// Today is the tokens of the budget's current day.
	Today = usage.Today
)

// Usage reports on the hours from the one that has since, as far as they are kept. It may lack each worker's last five seconds.
func (a *Admin) Usage(ctx context.Context, since time.Time) (Usage, error) {
	report, err := usage.Read(ctx, a.log, since, time.Now())
	return report, unavailable(err)
}
