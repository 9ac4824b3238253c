package store

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/limits"
)

const (
	// streamCount is how many streams a namespace has, with those behind its buckets.
	streamCount = 7
	// lastingStreams is how many of them come before the timers and the leases.
	lastingStreams = 5
	// defaultBudget is what a namespace's streams share if each needs a size, and nothing limits their sum.
	defaultBudget = 1 << 30
	// leastBudget has room for the largest message and its outcome.
	leastBudget = 8 << 20
)

var needsStreams = fmt.Sprintf("turngate needs %d streams; raise the account's limit on streams, or delete some", streamCount)

// allowance is what an account has and may have, for streams with one number of replicas.
// Its bytes are those of one replica, as a stream's own are. No limit is [math.MaxInt64].
type allowance struct {
	disk, memory  space
	streams       int // or not positive, for any number
	needsMaxBytes bool
}

// space is one kind of storage.
type space struct {
	used, reserved, limit int64
	perStream             int64
}

// allowanceOf finds the limits that apply. NATS counts the use of every replica. A tier's limit
// and reservations are for one replica, and those of an account without tiers for all together.
func allowanceOf(account *jetstream.AccountInfo, replicas int) (allowance, error) {
	tier, copies, limitCopies := account.Tier, int64(replicas), int64(replicas)
	if len(account.Tiers) > 0 {
		var found bool
		if tier, found = account.Tiers[fmt.Sprint("R", replicas)]; !found {
			return allowance{}, mistake(fmt.Sprintf("the account has limits only for %s, and none for R%d; set TURNGATE_REPLICAS to match",
				strings.Join(slices.Sorted(maps.Keys(account.Tiers)), " and "), replicas))
		}
		limitCopies = 1
	}
	spaceOf := func(used, reserved uint64, limit, perStream int64) space {
		s := space{used: signed(used) / copies, reserved: signed(reserved) / limitCopies, limit: math.MaxInt64, perStream: orNone(perStream)}
		if limit >= 0 {
			s.limit = limit / limitCopies
		}
		return s
	}
	return allowance{
		disk:    spaceOf(tier.Store, tier.ReservedStore, tier.Limits.MaxStore, tier.Limits.StoreMaxStreamBytes),
		memory:  spaceOf(tier.Memory, tier.ReservedMemory, tier.Limits.MaxMemory, tier.Limits.MemoryMaxStreamBytes),
		streams: tier.Limits.MaxStreams, needsMaxBytes: tier.Limits.MaxBytesRequired,
	}, nil
}

// maxBytes is the size of a new stream that has a share, in percent, of a namespace's budget.
// The result is 0 if the account asks for no size.
func (a allowance) maxBytes(storage jetstream.StorageType, share, budget int64, bots int) int64 {
	if !a.needsMaxBytes {
		return 0
	}
	size := budget / 100 * share
	if storage == jetstream.MemoryStorage {
		return max(min(size, a.memory.perStream, (a.memory.limit-a.memory.reserved)/4/int64(bots)), 1)
	}
	return min(size, a.disk.perStream)
}

// budget is what one of several bots may reserve. Together they take what is wanted, or if that is 0 half of the account.
// A reservation lasts, so each also leaves most of what is unreserved to bots that are added later.
func (a allowance) budget(wanted int64, bots int) int64 {
	switch {
	case wanted > 0:
	case a.disk.limit == math.MaxInt64:
		wanted = defaultBudget
	default:
		wanted = a.disk.limit / 2
	}
	unreserved := a.disk.limit - a.disk.reserved
	if bots > 1 {
		share := min(wanted/int64(bots), unreserved/int64(bots+1))
		wanted = min(wanted, max(share, leastBudget))
	}
	return min(wanted, unreserved)
}

// admitsNamespace says why a new namespace cannot fit, so that no part of one is left behind.
func (a allowance) admitsNamespace(budget int64) error {
	switch {
	case a.streams > 0 && a.streams < streamCount:
		return mistake(needsStreams)
	case a.disk.limit == 0:
		return mistake("the account has no storage on disk; allow it some")
	case a.needsMaxBytes && budget < leastBudget:
		return mistake(fmt.Sprintf("the streams need %d MiB together, and can have %d KiB; raise the account's limit on storage or TURNGATE_MAX_STORAGE_MB",
			leastBudget>>20, max(budget, 0)>>10))
	}
	return nil
}

// free is how much of a limit is left for new input. A limit that is not positive is none.
func free(used, limit int64) int64 {
	return orNone(limit)/100*limits.StoragePercent - used
}

func orNone(limit int64) int64 {
	if limit <= 0 {
		return math.MaxInt64
	}
	return limit
}

func signed(bytes uint64) int64 { return int64(min(bytes, math.MaxInt64)) }
