package gate

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// roundsKept is for how many prefixes an index keeps a round.
const roundsKept = 256

// Hold is a reservation or a take that is in force, as a listing shows it.
type Hold struct {
	Agent   string    `json:"agent,omitempty"`
	Expires time.Time `json:"expires"`
}

// holds is the part of an index that knows who holds what, and which task is next.
type holds struct {
	queues   map[string]queue    // those that were not free when they were stored, by path
	returned map[string]returned // the tasks that are free again, by path
	rounds   map[string]*round   // by prefix
}

// returned is a task that was taken and not finished.
type returned struct {
	seq   uint64 // of the entry that freed it
	takes int
}

func newHolds() holds {
	return holds{queues: map[string]queue{}, returned: map[string]returned{}, rounds: map[string]*round{}}
}

// noteQueue takes in a document's last record.
func (h holds) noteQueue(path string, r record) {
	delete(h.queues, path)
	delete(h.returned, path)
	switch {
	case !r.Queue.free():
		h.queues[path] = r.Queue
	case r.Queue.Takes > 0:
		h.returned[path] = returned{seq: r.seq, takes: r.Queue.Takes}
	}
}

func (h holds) takes(path string) int { return max(h.queues[path].Takes, h.returned[path].takes) }

// showHolds adds to each entry who holds its document, and how often that has been taken.
func (h holds) showHolds(entries []Entry, now time.Time) {
	for i, entry := range entries {
		entries[i].Takes = h.takes(entry.Path)
		if q := h.queues[entry.Path].at(now); q.Holder.ID != "" {
			entries[i].Held = &Hold{Agent: q.Holder.Agent, Expires: q.Until}
		}
	}
}

// lapsed returns the tasks under a prefix that time alone has freed.
func (h holds) lapsed(prefix string, now time.Time) (paths []string) {
	for path, q := range h.queues {
		if strings.HasPrefix(path, prefix) && q.lapsed(now) {
			paths = append(paths, path)
		}
	}
	return paths
}

// round is the tasks under a prefix that were free at one moment, in the order in which they are offered. Each is offered
// once, so this gate's takers never compete for one. The next round begins when all are gone, so none starves.
type round struct {
	paths   []string
	through uint64    // the index's, at that moment
	until   time.Time // when time alone may free another task, or zero
	// spoilt says that a task was offered and is still free, since its take failed.
	spoilt atomic.Bool
}

// offered is a task that was free when the index had read through an entry. Its path is empty if there is none.
type offered struct {
	path    string
	through uint64
	round   *round
}

// nextTask returns the next task of a prefix's round, and begins another round if that may have more.
func (x *index) nextTask(prefix string, now time.Time) offered {
	r := x.rounds[prefix]
	for r != nil && len(r.paths) > 0 && !x.takeable(r.paths[0], now) {
		r.paths = r.paths[1:]
	}
	if r == nil || len(r.paths) == 0 && r.outdated(x.through, now) {
		if r == nil && len(x.rounds) == roundsKept {
			clear(x.rounds)
		}
		r = x.newRound(prefix, now)
		x.rounds[prefix] = r
	}
	if len(r.paths) == 0 {
		return offered{through: x.through}
	}
	next := offered{path: r.paths[0], through: x.through, round: r}
	r.paths = r.paths[1:]
	return next
}

func (r *round) outdated(through uint64, now time.Time) bool {
	return r.through != through || r.spoilt.Load() || !r.until.IsZero() && !now.Before(r.until)
}

func (x *index) takeable(path string, now time.Time) bool {
	return x.entries[path].exists() && x.queues[path].at(now).free()
}

// newRound puts the tasks that were taken most often last, so that one which kills its takers holds up no other.
func (x *index) newRound(prefix string, now time.Time) *round {
	r := &round{through: x.through}
	start, _ := slices.BinarySearch(x.paths, prefix)
	for _, path := range x.paths[start:] {
		if !strings.HasPrefix(path, prefix) {
			break
		}
		if isHidden(path, prefix) {
			continue
		}
		if x.takeable(path, now) {
			r.paths = append(r.paths, path)
		} else if q := x.queues[path].at(now); !q.free() && (r.until.IsZero() || q.nextDeadline(now).Before(r.until)) {
			r.until = q.nextDeadline(now)
		}
	}
	slices.SortFunc(r.paths, func(a, b string) int {
		return cmp.Or(cmp.Compare(x.takes(a), x.takes(b)), cmp.Compare(x.entries[a].Version, x.entries[b].Version))
	})
	return r
}

// isHidden reports whether a name that begins after the prefix begins with a dot. Such a document
// is no task: a synced folder of tasks may have a .gitkeep, and the notes that a sync leaves.
func isHidden(path, prefix string) bool { return strings.Contains(path[len(prefix)-1:], "/.") }
