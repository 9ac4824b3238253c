package store

import (
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

func TestRoomIsCountedForOneReplica(t *testing.T) {
	var streams []*jetstream.StreamInfo
	config := Config{Namespace: "t", Replicas: 3}
	for _, plan := range config.streams() {
		streams = append(streams, &jetstream.StreamInfo{Config: plan.StreamConfig})
	}
	limited := func(disk, memory int64) jetstream.Tier {
		return jetstream.Tier{Store: 300, Memory: 300, Limits: jetstream.AccountLimits{MaxStore: disk, MaxMemory: memory}}
	}
	for name, c := range map[string]struct {
		account        jetstream.AccountInfo
		maxBytes, want int64
	}{
		"an account's limit is for all replicas": {account: jetstream.AccountInfo{Tier: limited(3000, -1)}, want: 800},
		"so is the setting":                      {account: jetstream.AccountInfo{Tier: limited(-1, -1)}, maxBytes: 3000, want: 800},
		"a tier's is for one":                    {account: jetstream.AccountInfo{Tiers: map[string]jetstream.Tier{"R1": limited(100, -1), "R3": limited(1000, -1)}}, want: 800},
		"memory does not count until it is full": {account: jetstream.AccountInfo{Tier: limited(3000, 600)}, want: 800},
		"and then it does":                       {account: jetstream.AccountInfo{Tier: limited(3000, 300)}, want: -10},
	} {
		config.MaxBytes = c.maxBytes
		if got, _, err := config.free(&c.account, streams); got != c.want || err != nil {
			t.Errorf("%s: got %d, %v; want %d", name, got, err, c.want)
		}
	}
}

func TestTheSharesAddUp(t *testing.T) {
	var sum int64
	plans := Config{Namespace: "t"}.streams()
	for _, plan := range plans {
		sum += plan.share
	}
	if sum != 100 || len(plans) != streamCount {
		t.Errorf("%d streams have %d%%", len(plans), sum)
	}
}
