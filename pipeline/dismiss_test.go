package pipeline_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
)

func expectNoFailures(t *testing.T, bot *testBot) {
	t.Helper()
	listed := must(bot.Admin().Failures(t.Context(), admin.Page{})).Failures
	if counted := must(bot.Admin().Status(t.Context())).Failures; len(listed) > 0 || counted > 0 {
		t.Errorf("%d failures are counted, and these listed: %+v", counted, listed)
	}
}

func TestADismissedFailureIsNeverRetried(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		bot, failure := afterAFailedTurn(t)
		ctx := t.Context()
		bot.request("POST", "/v1/conversations/ann/dismiss", `{"seq": 999}`).expect(t, 404, "no failure at 999")
		bot.request("POST", "/v1/conversations/ann/dismiss", "").expect(t, 200, fmt.Sprintf(`"failures":[%d]`, failure.Seq))
		bot.request("POST", "/v1/conversations/ann/dismiss", "").expect(t, 404, "nothing to dismiss")
		settled(t, bot.js)
		expectNoFailures(t, bot)

		// A slow worker may list the failure again, so the log itself must show the dismissal.
		log := journal.Log{JetStream: bot.js, Namespace: names.Default}
		testkit.OK(t, log.AddFailure(ctx, "ann", failure))
		if retries := must(bot.Admin().RetryAll(ctx, time.Time{})); retries.Retried+retries.Skipped > 0 {
			t.Errorf("retrying all gave %+v", retries)
		}
		testkit.OK(t, log.AddFailure(ctx, "ann", failure))
		expectNoFailures(t, bot)
		expectNoMoreReplies(t, bot)

		newest := must(bot.Admin().Turns(ctx, "ann", admin.Page{Limit: 1}))
		older := must(bot.Admin().Turns(ctx, "ann", admin.Page{Before: newest.Next}))
		if !slices.ContainsFunc(newest.Events, func(e admin.Event) bool { return e.Kind == "dismiss" }) {
			t.Errorf("the newest events are %+v", newest.Events)
		}
		if turn := older.Turns[0]; newest.Next == 0 || !turn.Dismissed || turn.Retried || turn.Failure != nil {
			t.Errorf("on an older page, the turn is %+v", turn)
		}
	})
}

func TestOfARetryAndADismissalTheFirstHolds(t *testing.T) {
	retry := func(t *testing.T, a *admin.Admin, seq uint64) error { return a.Retry(t.Context(), "ann", seq) }
	dismiss := func(t *testing.T, a *admin.Admin, seq uint64) error {
		_, err := a.Dismiss(t.Context(), "ann", seq)
		return err
	}
	for _, retryIsFirst := range []bool{true, false} {
		testkit.Bubble(t, func(t *testing.T) {
			first, second := dismiss, retry
			if retryIsFirst {
				first, second = retry, dismiss
			}
			bot, failure := afterAFailedTurn(t)
			overtaken := must(admin.New(interrupted{bot.js, sync.OnceFunc(func() { testkit.OK(t, first(t, bot.Admin(), failure.Seq)) })}, ""))
			if err := second(t, overtaken, failure.Seq); !errors.Is(err, admin.ErrNotFound) {
				t.Errorf("the second returned %v", err)
			}
			if retryIsFirst {
				expectReply(t, bot, "ann", "hi")
			}
			expectNoMoreReplies(t, bot)
			expectNoFailures(t, bot)
		})
	}
}
