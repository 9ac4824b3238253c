package usage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/turngate/turngate/chat"
)

const (
	// budgetSteps is how many steps a budget has. A meter compares notes with the others
	// whenever its own calls have moved one step, so that costs the same at any traffic.
	budgetSteps = 100
	// sightingLasts is how long it otherwise goes by what it last read.
	sightingLasts = time.Second
	// holdLasts is how long a meter's word on its calls under way is believed. It may have been killed.
	holdLasts = 2 * storeEvery
	// firstMargin is set aside beyond a call's prompt until one call has shown what they take.
	firstMargin = 4096
)

var (
	// ErrSpent means that the day's tokens are used up.
	ErrSpent = errors.New("the daily budget is used up")
	// ErrHeld means that the calls under way may use them up. Ask again soon.
	ErrHeld = errors.New("the rest of the daily budget is set aside for calls under way")
)

// Today is the budget's current day.
type Today struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Tokens is how many all workers have used, and Budget how many they may, or 0 for any number.
	Tokens int `json:"tokens"`
	Budget int `json:"budget,omitempty"`
}

// dayOf steps through the quarters of an hour that have the same date. A change of the clocks may skip midnight, or repeat it.
func dayOf(now time.Time, zone *time.Location) (since, until time.Time) {
	now = now.In(zone)
	since = now.Truncate(quarter)
	for since.Add(-quarter).Day() == now.Day() {
		since = since.Add(-quarter)
	}
	until = now.Truncate(quarter)
	for until.Day() == now.Day() {
		until = until.Add(quarter)
	}
	return since, until
}

// sighting is what the sheets said of the day at one time.
type sighting struct {
	Today
	at   time.Time
	held int // by other meters
}

func (s sighting) isRecent(now time.Time) bool {
	return now.Before(s.Until) && now.Sub(s.at).Abs() < sightingLasts
}

// spending is what a meter knows of its own calls.
type spending struct {
	held   int // set aside for those under way
	moved  int // set aside, given back or used since the last batch was sealed
	margin int // what recent calls took beyond the estimates of their prompts; 0 until one has ended
}

// learn follows a larger call at once and smaller ones slowly, since too wide a margin only makes the day's last calls wait.
func (s *spending) learn(beyondPrompt int) { s.margin = max(beyondPrompt, s.margin-s.margin/8, 1) }

// Hold is the tokens that are set aside for one call. It is zero without a budget.
type Hold struct{ prompt, tokens int }

// Limited reports whether there is a budget. Without one, a call need not be admitted.
func (m *Meter) Limited() bool { return m.config.DailyTokens > 0 }

// Admit sets tokens aside for a call whose prompt has about so many. The caller must then [Meter.Charge] it.
// The error is [ErrSpent], [ErrHeld], or one of NATS.
func (m *Meter) Admit(ctx context.Context, prompt int) (hold Hold, err error) {
	err = m.exclusively(ctx, func(ctx context.Context) error {
		own := m.spending()
		hold = Hold{prompt: prompt, tokens: prompt + cmp.Or(own.margin, firstMargin)}
		isStep := m.isStep(own.moved + hold.tokens)
		// A recent refusal stands, so that turns that wait or fail cause no reads.
		if !m.seen.isRecent(m.config.Now()) || isStep && m.refusal() == nil {
			if err := m.look(ctx); err != nil {
				return err
			}
		}
		if err := m.refusal(); err != nil {
			return err
		}
		m.count(func(*Counts) {
			m.own.held += hold.tokens
			m.own.moved += hold.tokens
		})
		if isStep {
			_ = m.store(ctx) // Run tries again, and this meter goes by its own counts meanwhile.
		}
		return nil
	})
	return hold, err
}

// Charge ends a call, given what it cost, which is nil if that is nothing. Only a call that
// ran to its end says what the next ones will take. Once the calls have moved a step, it waits until they are stored.
func (m *Meter) Charge(ctx context.Context, hold Hold, cost *chat.Usage, ranToEnd bool) {
	used := *cmp.Or(cost, &chat.Usage{})
	var isStep bool
	m.count(func(c *Counts) {
		c.Tokens.Add(used)
		if used.Estimated {
			c.EstimatedTokens += used.Total()
		}
		if ranToEnd {
			m.own.learn(used.Total() - hold.prompt)
		}
		m.own.held -= hold.tokens
		m.own.moved += max(hold.tokens, used.Total())
		isStep = m.isStep(m.own.moved)
	})
	if isStep {
		_ = m.Store(ctx) // Run tries again.
	}
}

// Today returns the budget's day as it stands.
func (m *Meter) Today(ctx context.Context) (today Today, err error) {
	err = m.exclusively(ctx, func(ctx context.Context) error {
		err := m.look(ctx)
		today, _ = m.standing()
		return err
	})
	return today, err
}

func (m *Meter) isStep(tokens int) bool {
	return m.Limited() && tokens >= m.config.DailyTokens/budgetSteps
}

func (m *Meter) spending() spending {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.own
}

// renewHolds has the meter store again while it has calls under way, so that the others go on counting those.
func (m *Meter) renewHolds() {
	if m.spending().held > 0 {
		m.count(func(*Counts) {})
	}
}

// look reads the day from the sheets.
func (m *Meter) look(ctx context.Context) error {
	now := m.config.Now()
	seen := sighting{at: now, Today: Today{Budget: m.config.DailyTokens}}
	seen.Since, seen.Until = dayOf(now, m.config.Zone)
	err := readSheets(ctx, m.config.Log, seen.Since, now, func(day time.Time, s sheet) {
		for i, counts := range s.Quarters {
			if !day.Add(time.Duration(i) * quarter).Before(seen.Since) {
				seen.Tokens += counts.Tokens.Total()
			}
		}
		for id, w := range s.Writers {
			if id != m.id && now.Sub(w.At) < holdLasts {
				seen.held += w.Held
			}
		}
		// A batch whose write got no answer may be there all the same.
		m.sealed = slices.DeleteFunc(m.sealed, func(b batch) bool {
			return b.start.Truncate(oneDay).Equal(day) && b.number <= s.Writers[m.id].Batch
		})
	})
	if err != nil {
		seen = sighting{}
	}
	m.seen = seen
	return err
}

// standing adds what this meter has not stored to what it has seen, and also returns what all have set aside.
func (m *Meter) standing() (today Today, held int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	today = m.seen.Today
	for _, batches := range [][]batch{m.sealed, m.open} {
		for _, b := range batches {
			if !b.start.Before(today.Since) {
				today.Tokens += b.Tokens.Total()
			}
		}
	}
	return today, m.seen.held + m.own.held
}

func (m *Meter) refusal() error {
	switch today, held := m.standing(); {
	case today.Tokens >= today.Budget:
		return fmt.Errorf("%w, with %d of %d tokens; raise TURNGATE_DAILY_TOKENS or wait until %s, and then retry the turn",
			ErrSpent, today.Tokens, today.Budget, today.Until.Format(time.RFC3339))
	case today.Tokens+held >= today.Budget:
		return ErrHeld
	}
	return nil
}
