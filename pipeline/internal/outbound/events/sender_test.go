package events

import (
	"errors"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/follow"
	"github.com/turngate/turngate/internal/testkit"
)

// A cluster's leader cannot be held back at will, so the entry that it lacks here is one that is still to be published.
func TestAnEntryThatTheLeaderHasYetToStoreIsNotTakenForRemoved(t *testing.T) {
	ctx, js := t.Context(), testkit.Connect(t, testkit.Server(t))
	chat, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "T_CHAT", Subjects: []string{"t.chat.>"}, AllowDirect: true})
	testkit.OK(t, err)
	consumer, err := chat.CreateConsumer(ctx, jetstream.ConsumerConfig{})
	testkit.OK(t, err)
	_, err = js.Publish(ctx, "t.chat.ann", []byte("removed"))
	testkit.OK(t, err)
	msg, err := consumer.Next()
	testkit.OK(t, err)
	testkit.OK(t, chat.DeleteMsg(ctx, 1))
	s := newSender(Relay{Log: journal.Log{JetStream: js, Namespace: "t"}})
	removed, early := pending{key: "ann", seq: 1, msg: msg}, pending{key: "ann", seq: 2, msg: msg}

	if events, err := s.read(ctx, removed, new(follow.Corrections)); len(events) > 0 || err != nil {
		t.Errorf("the removed entry gave %v, %v", events, err)
	}
	if events, err := s.read(ctx, early, new(follow.Corrections)); !errors.Is(err, errLeaderBehind) {
		t.Errorf("the early entry gave %v, %v", events, err)
	}
	inherited := map[uint64]pending{1: removed, 2: early}
	testkit.OK(t, s.forgetRemoved(ctx, inherited))
	if _, kept := inherited[2]; !kept || len(inherited) != 1 {
		t.Errorf("a new relay keeps %v", inherited)
	}

	_, err = js.Publish(ctx, "t.chat.ann", []byte("hi"))
	testkit.OK(t, err)
	if events, err := s.read(ctx, early, new(follow.Corrections)); len(events) != 1 || err != nil {
		t.Errorf("once stored, it gave %v, %v", events, err)
	}
}
