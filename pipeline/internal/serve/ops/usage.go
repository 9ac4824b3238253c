package ops

import (
	"cmp"
	"context"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/api"
)

func reportUsage(ctx context.Context, s Scope, r api.UsageRequest) (admin.Usage, error) {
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

// today is nil after an error, so that the rest of an answer is still shown.
func today(ctx context.Context, s Scope) *admin.Today {
	day, err := s.Meter.Today(ctx)
	if err != nil {
		return nil
	}
	return &day
}
