package budget_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/turngate/turngate/internal/budget"
	"github.com/turngate/turngate/internal/kit/recent"
	"github.com/turngate/turngate/internal/limits"
)

func TestARequestHoldsDocumentsOnceAndUntilItsEnd(t *testing.T) {
	share := budget.Alone()
	var ends []func()
	for range limits.LargeRequests {
		ctx, end := budget.Request(t.Context())
		ends = append(ends, end)
		if err := errors.Join(share.HoldDocuments(ctx), share.HoldDocuments(ctx)); err != nil {
			t.Fatal(err)
		}
	}
	ctx, end := budget.Request(budget.WithoutWaiting(t.Context()))
	defer end()
	refused, outside := share.HoldDocuments(ctx), share.HoldDocuments(t.Context())
	ends[0]()
	if later := share.HoldDocuments(ctx); !errors.Is(refused, budget.ErrSpent) || outside != nil || later != nil {
		t.Errorf("one request too many got %v, a call outside any %v, and the request after another's end %v", refused, outside, later)
	}
}

func TestBulkReadsAreBoundedAndLeaveRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		share := budget.Alone()
		var granted atomic.Int64
		for range 500 {
			go func() {
				if _, _, err := share.Read(budget.InBulk(t.Context())); err == nil {
					granted.Add(limits.NATSPayload)
				}
			}()
		}
		synctest.Wait()
		began := time.Now()
		_, _, err := share.Read(t.Context())
		if bytes := granted.Load(); bytes == 0 || bytes >= limits.Reads || err != nil || time.Since(began) > 0 {
			t.Errorf("bulk reads have %d bytes, and another read got %v after %v", bytes, err, time.Since(began))
		}
		for err == nil {
			_, _, err = share.Read(t.Context())
		}
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != limits.NATSTimeout {
			t.Errorf("a read that found no room got %v after %v", err, time.Since(began))
		}
	})
}

func TestOneBotsFloodLeavesBytesForAnother(t *testing.T) {
	process := budget.New()
	loud, quiet := process.Share("loud"), process.Share("quiet")
	defer loud.Enrol()()
	defer quiet.Enrol()()
	for granted := true; granted; {
		_, granted = loud.TryTake(budget.Bodies, 1<<20)
	}
	if _, granted := quiet.TryTake(budget.Bodies, limits.CompletionRequest); !granted {
		t.Error("the quiet bot's request was refused")
	}
}

func TestATicketGivesBackWhatItDidNotNeed(t *testing.T) {
	share := budget.Alone()
	all, _ := share.TryTake(budget.Prompts, limits.Prompts)
	all.Shrink(limits.Prompts - 100)
	_, tooMuch := share.TryTake(budget.Prompts, 101)
	rest, fits := share.TryTake(budget.Prompts, 100)
	rest.Release()
	all.Release()
	if _, whole := share.TryTake(budget.Prompts, limits.Prompts); tooMuch || !fits || !whole {
		t.Errorf("more than was given back fits: %v; exactly that: %v; all in the end: %v", tooMuch, fits, whole)
	}
}

func TestTheLargestCacheOfAnyBotGivesWay(t *testing.T) {
	process, now := budget.New(), time.Now()
	cacheOf := func(bot string) *recent.Map[int] {
		return &recent.Map[int]{Keep: time.Hour, Size: func(size int) int { return size }, Room: process.Share(bot).Caches()}
	}
	quiet := cacheOf("quiet")
	quiet.Set("kept", now, 100)
	var loud []*recent.Map[int]
	for _, bot := range []string{"a", "b", "c", "d"} {
		cache := cacheOf(bot)
		cache.Set("large", now, limits.Caches/3)
		loud = append(loud, cache)
	}
	held := quiet.Held()
	for _, cache := range loud {
		held += cache.Held()
	}
	if held != limits.Caches/3*2+100 || quiet.Get("kept", now) != 100 {
		t.Errorf("the caches hold %d bytes, and the quiet one %d", held, quiet.Held())
	}
}
