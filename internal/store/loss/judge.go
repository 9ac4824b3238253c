package loss

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
)

// unseenVersions is how many versions of documents may have been handed out since the last mark.
const unseenVersions = 10_000

const causeUnreadable = "an entry is damaged, and after a crash NATS would also drop all that follows it in its block"

// mark is an entry that a stream is known to have had.
type mark struct {
	Seq uint64 `json:"seq"`
	// At is when it was stored, or zero. That tells it from a later entry with the same sequence.
	At time.Time `json:"at,omitzero"`
}

// marks has the last entry that was seen of each stream, by the stream's name. It also has floorMark and observerMark.
type marks map[string]mark

// floorMark is where the marks have the counters' [Floor]. It is no stream's name, since those have no dot.
const floorMark = "counters.floor"

// floor returns how far the counters cover the chat stream. Marks of format 2 have only where that ended.
func (m marks) floor(ns names.Namespace) uint64 {
	if floor, ok := m[floorMark]; ok {
		return floor.Seq
	}
	return m[ns.ChatStream()].Seq
}

// sighting is what NATS says of one stream now.
type sighting struct {
	stream         string
	last           mark
	entries, bytes uint64
	// cut is how many damaged bytes NATS has removed from the stream's files since it started.
	cut uint64
	// expected is the furthest that the stream is known to have reached.
	expected mark
	// found is when the entry that now has that sequence was stored, if that had to be looked up.
	found time.Time
	// outcomesGone is how many turns that had ended have no outcome.
	outcomesGone uint64
	// torn is how many entries it lacks that the chat stream tells of.
	torn       uint64
	unreadable bool
}

// sightings has one for each stream.
type sightings []sighting

func (found sightings) of(stream string) *sighting {
	return &found[slices.IndexFunc(found, func(s sighting) bool { return s.stream == stream })]
}

// judge returns the loss that a sighting shows. It has no entries if there is none.
func (s sighting) judge() Loss {
	l := Loss{Stream: s.stream}
	switch {
	case s.last.Seq < s.expected.Seq:
		l.Entries, l.First, l.Cause = s.expected.Seq-s.last.Seq, s.last.Seq+1, "it ends earlier than it did"
	case !s.expected.At.IsZero() && s.found.After(s.expected.At):
		l.Entries, l.Cause = 1, "newer entries have taken the place of earlier ones"
	case s.outcomesGone > 0:
		l.Entries, l.Cause = s.outcomesGone, "turns that had ended have no outcome"
	case s.torn > 0:
		l.Entries, l.Cause = s.torn, "it is older than the chat stream, whose turns had stored them"
	case s.unreadable:
		l.Entries, l.Cause = 1, causeUnreadable
	}
	if s.cut > 0 {
		// NATS counts only the bytes, so the entries that survive stand for the size of those that did not.
		if l.First == 0 {
			l.Entries = max(l.Entries, 1, s.cut*s.entries/max(s.bytes, 1))
		}
		l.Bytes, l.Cause = s.cut, fmt.Sprintf("NATS found damage in its files, and cut %d bytes from them", s.cut)
	}
	return l
}

// lacksOutcome reports whether a turn has ended after the last entry of its conversation. It relies
// on the order of a turn's end: its outcome is stored, then counted, and then its input is acknowledged.
func lacksOutcome(last journal.Entry, counter journal.Counter, ackFloor uint64) bool {
	return counter.Outcome > last.Seq || journal.IsInput(last.Body) && last.Seq <= ackFloor
}

// repairs says which state may have outlived the entries that it rests on. Each repair is safe at any time.
type repairs struct {
	counters bool
	consumer bool // with the list of failures
}

// decide returns the report with the losses that are new, and the repairs that a worker owes. The
// worker has already repaired after the losses up to repaired. Every running worker repairs after
// a loss, because it may have acted on what it remembered until it heard of it.
func decide(ns names.Namespace, r report, repaired time.Time, sightings []sighting, now time.Time) (report, repairs) {
	var owed repairs
	for _, s := range sightings {
		l := s.judge()
		isKnown := slices.ContainsFunc(r.Losses, func(known Loss) bool {
			// NATS goes on reporting a cut until it restarts, and an unreadable entry for as long as it has it.
			isRepeat := l.First == 0 && l.Bytes > 0 && known.Bytes == l.Bytes || l.Cause == causeUnreadable && known.Cause == l.Cause
			return known.Stream == l.Stream && (isRepeat || known.Noticed.After(repaired))
		})
		switch {
		case l.Entries == 0 || isKnown:
			continue
		case l.Stream == ns.BucketStream("counters"): // They are rebuilt from the log, so nothing is lost.
			owed.counters = owed.counters || l.First > 0 || s.cut != r.CountersCut || s.cut == 0
			r.CountersCut = s.cut
			continue
		case l.Stream == ns.DocumentStream():
			r.Versions = max(r.Versions, max(s.last.Seq+l.Entries, s.expected.Seq)+unseenVersions)
		}
		// Workers tell losses apart by their times, so these only go up, whatever the clocks say.
		l.Noticed = slices.MaxFunc([]time.Time{now, r.latest().Add(time.Millisecond), repaired.Add(time.Millisecond)}, time.Time.Compare)
		r = r.with(l)
	}
	if slices.ContainsFunc(r.after(repaired), func(l Loss) bool { return l.Stream == ns.ChatStream() }) {
		owed = repairs{counters: true, consumer: true}
	}
	return r, owed
}

// furthest returns the mark with the highest sequence.
func furthest(known ...mark) mark {
	return slices.MaxFunc(known, func(a, b mark) int { return cmp.Compare(a.Seq, b.Seq) })
}
