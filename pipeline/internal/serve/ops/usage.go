package ops

import (
	"cmp"
	"context"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/usage"
)

func reportUsage(ctx context.Context, s Scope, r api.UsageRequest) (admin.Usage, error) {
	if r.Days != 0 {
		return reportDays(ctx, s, r)
	}
	since, err := parseSince(cmp.Or(r.Since, "24h"))
	if err != nil {
		return admin.Usage{}, err
	}
	_ = s.Meter.Store(ctx) // Otherwise the report only lacks this worker's last seconds, as it does the others'.
	report, err := s.Admin.Usage(ctx, since)
	if err == nil {
		report.Today = today(ctx, s)
	}
	return report, err
}

func reportDays(ctx context.Context, s Scope, r api.UsageRequest) (admin.Usage, error) {
	if r.Since != "" {
		return admin.Usage{}, api.BadRequest("give since or days, and not both")
	}
	if err := CheckDays(r.Days); err != nil {
		return admin.Usage{}, err
	}
	return s.Meter.Days(ctx, r.Days)
}

// CheckDays refuses a number of days that usage cannot be reported for.
func CheckDays(days int) error {
	if days < 1 || days > usage.MostDays {
		return api.BadRequest("days is %d; give a number from 1 to %d", days, usage.MostDays)
	}
	return nil
}

// today is nil after an error, so that the rest of an answer is still shown.
func today(ctx context.Context, s Scope) *admin.Today {
	day, err := s.Meter.Today(ctx)
	if err != nil {
		return nil
	}
	return &day
}
