package bulk_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/turngate/turngate/internal/kit/bulk"
)

func TestARequestHoldsOnePlaceUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		places := bulk.NewPlaces(1)
		first, endFirst := bulk.Request(t.Context())
		if err := errors.Join(places.Take(first), places.Take(first), places.Take(t.Context())); err != nil {
			t.Fatal(err)
		}
		second, endSecond := bulk.Request(t.Context())
		impatient, cancel := context.WithTimeout(second, time.Minute)
		defer cancel()
		if places.Take(impatient) == nil || !errors.Is(places.Take(bulk.WithoutWaiting(second)), bulk.ErrNoPlace) {
			t.Error("two requests have the one place")
		}
		endFirst()
		if err := places.Take(second); err != nil {
			t.Error(err)
		}
		endSecond()
		if err := places.Take(second); err != nil || len(places) > 0 {
			t.Errorf("a request that has ended holds a place: %v", err)
		}
	})
}
