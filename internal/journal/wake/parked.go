package wake

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
)

const (
	// earned is how many more recalls a receiver gets for each recalled delivery that ends.
	earned = 4
	// answerWait is how long a worker has to answer a recall, before the log is read to see why it has not.
	answerWait = time.Minute
	// surveyEvery is how often the parked replies are gone through while some are due. Each line then gets up to longestLine.
	surveyEvery = time.Second
	longestLine = 2000
)

// lot is the replies that wait for another attempt. It decides which to recall, and does no I/O.
//
// A recall appends a [journal.Due], which the consumer brings to a worker. That answers with a new alarm,
// whether the reply waits again or its delivery has ended. So the lot sees how each receiver is doing.
type lot struct {
	replies  map[names.Key]*parked
	lines    map[string]*line // by receiver
	doubtful []*parked        // whose logs are to be read
	next     time.Time        // of a survey
}

// parked is a conversation's newest alarm for a reply.
type parked struct {
	journal.Alarm
	// recalled says that a recall has been stored. Due is then when its answer is overdue.
	recalled bool
	// underWay is the line that counts the recall, or nil.
	underWay *line
}

// line paces the recalls for one receiver. They go at a slow rate, and each that
// ends a delivery earns several more, so a receiver that is back is soon at full speed.
type line struct {
	due      []*parked
	probes   *rate.Limiter
	credit   int
	underWay int
	lastEnd  time.Time
}

// add takes an alarm, and returns the sequence of the one that it replaces, or 0.
func (l *lot) add(alarm journal.Alarm, now time.Time) (spent uint64) {
	if l.replies == nil {
		l.replies, l.lines = map[names.Key]*parked{}, map[string]*line{}
	}
	if old := l.replies[alarm.Key]; old != nil {
		spent = old.Seq
		if line := old.underWay; line != nil && alarm.Reply != old.Reply {
			line.credit = min(line.credit+earned, limits.Recalls)
			line.lastEnd = now
		}
		old.leaveLine()
	}
	p := &parked{Alarm: alarm}
	l.replies[alarm.Key] = p
	if p.Reply == 0 {
		l.doubtful = append(l.doubtful, p)
	} else {
		l.surveyBy(p.Due, now)
	}
	return spent
}

func (p *parked) leaveLine() {
	if p.underWay != nil {
		p.underWay.underWay--
		p.underWay = nil
	}
}

// surveyBy plans a survey for something that is due. One that is less than surveyEvery away is soon enough.
func (l *lot) surveyBy(due, now time.Time) {
	if due.Before(l.next) && l.next.Sub(now) > surveyEvery {
		l.next = due
	}
}

// survey puts the replies that are due in their lines, and finds the recalls that have had no answer.
func (l *lot) survey(now time.Time) {
	l.next = now.Add(time.Hour)
	l.doubtful = nil
	for _, line := range l.lines {
		line.due = nil
	}
	for _, p := range l.replies {
		if p.Due.Before(l.next) {
			l.next = p.Due
		}
		switch {
		case now.Before(p.Due):
		case p.recalled || p.Reply == 0:
			p.leaveLine()
			l.doubtful = append(l.doubtful, p)
		default:
			line := l.lineOf(p.Receiver)
			line.due = append(line.due, p)
		}
	}
	for _, line := range l.lines {
		line.due = inTurn(line.due)
	}
	if soonest := now.Add(surveyEvery); l.next.Before(soonest) {
		l.next = soonest
	}
}

func (l *lot) lineOf(receiver string) *line {
	if l.lines[receiver] == nil {
		l.lines[receiver] = &line{probes: rate.NewLimiter(limits.RetryRate, limits.Recalls)}
	}
	return l.lines[receiver]
}

// inTurn alternates between the newest reply, whose person may still be waiting, and the one that is most overdue, so that none starves.
func inTurn(due []*parked) (order []*parked) {
	newest := slices.SortedFunc(slices.Values(due), func(p, q *parked) int { return cmp.Compare(q.Reply, p.Reply) })
	slices.SortFunc(due, func(p, q *parked) int { return p.Due.Compare(q.Due) })
	for i := range min(len(due), longestLine) {
		order = append(order, newest[i], due[i])
	}
	return order
}

// take returns the conversations to recall now, and those whose logs are to be read.
func (l *lot) take(now time.Time) (recalls, doubtful []*parked) {
	if !now.Before(l.next) {
		l.survey(now)
	}
	for _, line := range l.lines {
		for ; len(line.due) > 0; line.due = line.due[1:] {
			p := line.due[0]
			if l.replies[p.Key] != p || p.recalled || p.underWay != nil {
				continue
			}
			if !line.admit(now) {
				break
			}
			p.underWay = line
			recalls = append(recalls, p)
		}
	}
	n := min(len(l.doubtful), mostAtOnce)
	doubtful, l.doubtful = l.doubtful[:n:n], l.doubtful[n:]
	return recalls, slices.DeleteFunc(doubtful, func(p *parked) bool { return l.replies[p.Key] != p })
}

// admit counts one more recall, if the pace allows it.
func (l *line) admit(now time.Time) bool {
	switch {
	case l.underWay == limits.Recalls:
		return false
	case l.credit > 0:
		l.credit--
	case !l.probes.AllowN(now, 1):
		return false
	}
	l.underWay++
	return true
}

// await notes that a worker has been asked to see to a conversation.
func (l *lot) await(p *parked, now time.Time) {
	p.recalled, p.Due = true, now.Add(answerWait)
	l.surveyBy(p.Due, now)
}

// putBack leaves a conversation to the next survey.
func (l *lot) putBack(p *parked, now time.Time) {
	p.leaveLine()
	l.surveyBy(now, now)
}

func (l *lot) remove(p *parked) {
	p.leaveLine()
	delete(l.replies, p.Key)
}

// draining reports whether a receiver has lately taken replies, and more are due for it.
func (l *lot) draining(now time.Time) bool {
	for _, line := range l.lines {
		if len(line.due) > 0 && now.Sub(line.lastEnd) < surveyEvery {
			return true
		}
	}
	return false
}

// recall brings a conversation to a worker, unless it has been erased. It reports whether the alarm is still needed.
func (c *Clock) recall(ctx context.Context, alarm journal.Alarm) (needed bool, err error) {
	tail, err := c.Log.Tail(ctx, alarm.Key)
	if err != nil || tail == 0 {
		return false, err
	}
	return true, c.appendDue(ctx, alarm.Key, tail)
}

// check reads a conversation's log, and reports whether its alarm is still needed.
//
// The input that waited behind a parked reply has been acknowledged, and only the alarm stands for it. So before the alarm
// goes, a [journal.Due] takes its place: that stays unacknowledged until all before it is finished, or is parked under a newer alarm.
func (c *Clock) check(ctx context.Context, alarm journal.Alarm) (needed bool, err error) {
	var log ledger.Ledger
	var lastDue uint64
	err = c.Log.WalkTurn(ctx, alarm.Key, 0, func(entry journal.Entry) {
		log.Apply(entry)
		if journal.IsDue(entry.Body) {
			lastDue = entry.Seq
		}
	})
	if err != nil || log.Tail == 0 {
		return false, err
	}
	needed = log.Last.Owed()
	hasInput := len(log.Pending) > 0 || len(log.Says) > 0 || log.EarlyEnd != nil || log.Newest > lastDue
	endIsUnconfirmed := alarm.Reply > 0 // Its worker may have died before it listed a failure.
	if lastDue < alarm.Seq && (needed || hasInput || endIsUnconfirmed) {
		err = c.appendDue(ctx, alarm.Key, log.Tail)
	}
	return needed, err
}

// appendDue is conditional, so that it never follows an erase.
func (c *Clock) appendDue(ctx context.Context, key names.Key, tail uint64) error {
	_, err := c.Log.Append(ctx, key, journal.Control{Kind: journal.Due}, tail)
	return err
}

// seeToParked recalls the replies whose turn has come, and lets go of the alarms that have no more use.
func (c *Clock) seeToParked(ctx context.Context, now time.Time) error {
	recalls, doubtful := c.lot.take(now)
	look := func(all []*parked, at func(context.Context, journal.Alarm) (bool, error)) error {
		needed := make([]bool, len(all))
		errs := inParallel(len(all), func(i int) (err error) {
			needed[i], err = at(ctx, all[i].Alarm)
			return err
		})
		for i, p := range all {
			switch {
			case errs[i] != nil:
				c.lot.putBack(p, now)
			case needed[i]:
				c.lot.await(p, now)
			default:
				c.lot.remove(p)
				c.spend(p.Seq)
			}
		}
		return cmp.Or(errs...)
	}
	return cmp.Or(look(recalls, c.recall), look(doubtful, c.check))
}
