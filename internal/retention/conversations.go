package retention

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
)

// past is a conversation's old entries, and the outcomes among them.
type past struct{ entries, outcomes []uint64 }

func (s Sweeper) sweepConversations(ctx context.Context, cutoff time.Time) error {
	ns, floor := s.Store.Namespace(), s.Store.AckFloor()
	pasts := map[names.Key]*past{}
	err := s.scanOld(ctx, ns.ChatStream(), cutoff, func(msg jetstream.Msg, seq uint64) {
		key := names.Key(strings.TrimPrefix(msg.Subject(), ns.Chat("")))
		if pasts[key] == nil {
			pasts[key] = &past{}
		}
		p := pasts[key]
		if p.entries = append(p.entries, seq); journal.IsOutcome(msg.Headers()) {
			p.outcomes = append(p.outcomes, seq)
		}
	})
	if err == nil && len(pasts) > 0 {
		err = s.spareFailures(ctx, pasts)
	}
	if err != nil {
		return err
	}
	var spent []uint64
	for key, p := range pasts {
		last, err := s.lastSpent(ctx, key, p, floor)
		if err != nil {
			return err
		}
		spent = append(spent, upTo(p.entries, last)...)
	}
	return s.remove(ctx, ns.ChatStream(), spent)
}

// spareFailures keeps what a retry needs for as long as its failure is listed.
func (s Sweeper) spareFailures(ctx context.Context, pasts map[names.Key]*past) error {
	ns := s.Store.Namespace()
	return journal.Scan(ctx, s.Store.JetStream(), ns.FailureStream(), jetstream.ConsumerConfig{HeadersOnly: true}, func(msg jetstream.Msg, _ *jetstream.MsgMetadata) error {
		tokens := strings.Split(msg.Subject(), ".")
		key := names.Key(tokens[len(tokens)-2])
		failed, _ := strconv.ParseUint(tokens[len(tokens)-1], 10, 64)
		if p := pasts[key]; p != nil {
			if p.outcomes = upTo(p.outcomes, failed-1); len(p.outcomes) == 0 {
				delete(pasts, key)
			}
		}
		return nil
	})
}

// lastSpent is the last entry that no reader needs, or 0. The floor shows that a
// turn is over, and so does the counter, while another conversation holds the floor back.
func (s Sweeper) lastSpent(ctx context.Context, key names.Key, p *past, floor uint64) (uint64, error) {
	if len(p.outcomes) == 0 {
		return floor, nil
	}
	seq := p.outcomes[len(p.outcomes)-1]
	if seq == p.entries[0] {
		return 0, nil
	}
	stored, err := journal.AskLeader(ctx, s.Store.JetStream().Conn(), s.Store.Namespace().ChatStream(), journal.Query{Seq: seq})
	header, _ := nats.DecodeHeadersMsg(stored.Hdrs)
	body, _ := journal.Decode(key, seq, header, stored.Data)
	outcome, _ := body.(journal.Outcome) // If it has been erased, nothing is spent.
	through := min(outcome.Through, seq-1)
	if err != nil || through <= floor {
		return through, err
	}
	counter, err := s.Store.Buckets().Counter(string(key)).Load(ctx)
	if counter.Through < through {
		return 0, err
	}
	return through, err
}
