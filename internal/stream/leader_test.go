package stream_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
)

// A stream that allows no direct reads is asked through the API, as on any outside server.
func TestTheLeaderGivesEntriesAsTheyWereStored(t *testing.T) {
	ctx, js := t.Context(), testkit.Connect(t, testkit.Server(t))
	for name, isDirect := range map[string]bool{"direct": true, "api": false} {
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: name, Subjects: []string{name + ".>"}, AllowDirect: isDirect})
		testkit.OK(t, err)
		for _, sent := range []stream.Stored{
			{Subject: name + ".bare"},
			{Subject: name + `.,"data":"x`, Data: []byte("\x00\xff\"")},
			{Subject: name + ".copied", Data: []byte("a"), Header: nats.Header{jetstream.SequenceHeader: {"99"}, jetstream.SubjectHeader: {"other"}, "Status": {"404"}}},
		} {
			ack, err := js.PublishMsg(ctx, &nats.Msg{Subject: sent.Subject, Header: sent.Header, Data: sent.Data})
			testkit.OK(t, err)
			for _, query := range []stream.Query{{Seq: ack.Sequence}, {LastFor: sent.Subject}, {NextFor: sent.Subject}} {
				got, err := stream.AskLeader(ctx, js, name, query)
				sameHeader := len(got.Header)+len(sent.Header) == 0 || reflect.DeepEqual(got.Header, sent.Header)
				if err != nil || got.Seq != ack.Sequence || got.Subject != sent.Subject || string(got.Data) != string(sent.Data) || !sameHeader || time.Since(got.Time) > time.Hour {
					t.Errorf("%+v got %+v, %v; want %+v", query, got, err, sent)
				}
			}
		}
		if got, err := stream.AskLeader(ctx, js, name, stream.Query{LastFor: name + ".absent"}); err != nil || got.Seq != 0 {
			t.Errorf("an absent entry of %s is %+v, %v", name, got, err)
		}
	}
	if _, err := stream.AskLeader(ctx, js, "absent", stream.Query{Seq: 1}); stream.ErrorCode(err) != jetstream.JSErrCodeStreamNotFound {
		t.Errorf("an absent stream gives %v", err)
	}
}
