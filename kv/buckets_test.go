package kv

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
)

// A worker may remember a revision from the old bucket, and a swap on that must not succeed in the new one.
func TestABucketThatIsMadeAnewRepeatsNoRevision(t *testing.T) {
	t.Parallel()
	for name, urls := range map[string][]string{"one node": {testkit.Server(t)}, "three nodes": testkit.Cluster(t)} {
		t.Run(name, func(t *testing.T) {
			js := testkit.Connect(t, urls[0])
			newest := map[string]uint64{}
			for range 3 {
				for _, name := range names.Buckets {
					var bucket jetstream.KeyValue
					untilDone(t, func(ctx context.Context) (err error) {
						_, _ = js.CreateStream(ctx, stream.Bucket(names.Default, name, len(urls))) // An earlier try may have made it.
						bucket, err = js.KeyValue(ctx, names.Namespace(names.Default).Bucket(name))
						return err
					})
					for range 3 {
						var revision uint64
						untilDone(t, func(ctx context.Context) (err error) {
							revision, err = bucket.PutString(ctx, "ann", "{}")
							return err
						})
						if revision <= newest[bucket.Bucket()] {
							t.Fatalf("%s gave the revision %d after %d", bucket.Bucket(), revision, newest[bucket.Bucket()])
						}
						newest[bucket.Bucket()] = revision
					}
					testkit.OK(t, js.DeleteKeyValue(t.Context(), bucket.Bucket()))
				}
			}
		})
	}
}

// untilDone repeats an operation, because a cluster does not answer while it elects a leader.
func untilDone(t *testing.T, operation func(context.Context) error) {
	t.Helper()
	testkit.Eventually(t, "NATS to answer", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		return operation(ctx) == nil
	})
}
