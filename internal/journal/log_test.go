package journal

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/stream"
	"github.com/turngate/turngate/internal/testkit"
)

func openLog(t *testing.T) (Log, *Reader) {
	js := testkit.Connect(t, testkit.Server(t))
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "T_CHAT", Subjects: []string{"t.chat.>"}, AllowDirect: true})
	testkit.OK(t, err)
	reader, err := Log{JetStream: js, Namespace: "t"}.NewReader()
	testkit.OK(t, err)
	return Log{JetStream: js, Namespace: "t"}, reader
}

func add(t *testing.T, w Log, key names.Key, id string) uint64 {
	msg, err := w.Encode(key, Message{Message: chat.Message{ID: id, Text: "hi"}}, id)
	testkit.OK(t, err)
	ack, err := stream.Publish(t.Context(), w.JetStream, msg)
	testkit.OK(t, err)
	return ack.Sequence
}

func TestReadPagesThroughOneConversation(t *testing.T) {
	w, r := openLog(t)
	var want, got []uint64
	for i := range pageEntries + 10 {
		want = append(want, add(t, w, "ann", strconv.Itoa(i)))
		add(t, w, "bob", strconv.Itoa(i))
	}
	for from, more := uint64(1), true; more; from = got[len(got)-1] + 1 {
		page, err := r.Read(t.Context(), "ann", from)
		testkit.OK(t, err)
		for _, entry := range page.Entries {
			got = append(got, entry.Seq)
		}
		more = page.More
	}
	if !slices.Equal(got, want) {
		t.Errorf("read %v, want %v", got, want)
	}
	if page, err := r.Read(t.Context(), "nobody", 1); len(page.Entries) > 0 || page.More || err != nil {
		t.Errorf("an empty conversation read as %+v, %v", page, err)
	}
	for _, seq := range []uint64{2, 9999} {
		if _, err := r.Get(t.Context(), "ann", seq); !errors.Is(err, ErrNotFound) {
			t.Errorf("Get(%d) = %v; that is not ann's", seq, err)
		}
	}
}

func TestReadIgnoresAProducersCopyOfServerHeaders(t *testing.T) {
	w, r := openLog(t)
	relayed := nats.Header{"Nats-Sequence": {"99"}, "Nats-Last-Sequence": {"98"}, "Nats-Time-Stamp": {"x"}, "Status": {"404"}}
	_, err := w.JetStream.PublishMsg(t.Context(), &nats.Msg{Subject: "t.chat.ann", Header: relayed, Data: []byte("hi")})
	testkit.OK(t, err)
	if page, err := r.Read(t.Context(), "ann", 1); err != nil || len(page.Entries) != 1 || page.Entries[0].Seq != 1 {
		t.Errorf("read %+v, %v", page, err)
	}
}

func TestReadWithAGapIsAnError(t *testing.T) {
	entry := func(seq, previous string) *nats.Msg {
		return &nats.Msg{Header: nats.Header{"Nats-Sequence": {seq}, "Nats-Last-Sequence": {previous}, "Nats-Time-Stamp": {"2026-01-02T03:04:05Z"}}}
	}
	whole := []*nats.Msg{entry("3", "0"), entry("5", "3"), entry("8", "5")}
	for lost := range whole {
		res := response{entries: slices.Delete(slices.Clone(whole), lost, lost+1), status: nats.Header{"Nats-Last-Sequence": {"8"}}}
		if _, err := res.page(Log{}, "ann"); !errors.Is(err, stream.ErrGap) {
			t.Errorf("without entry %d: %v", lost, err)
		}
	}
}

func TestAppendIsConditionalOnItsOwnConversation(t *testing.T) {
	w, _ := openLog(t)
	first, second := add(t, w, "ann", "a"), add(t, w, "ann", "b")
	add(t, w, "bob", "a")
	if _, err := w.Append(t.Context(), "ann", Outcome{}, first); !errors.Is(err, stream.ErrRefused) {
		t.Errorf("a stale append: %v", err)
	}
	_, err := w.Append(t.Context(), "ann", Outcome{}, second)
	testkit.OK(t, err)
	if _, err := w.Append(t.Context(), "ann", Outcome{}, second); !errors.Is(err, stream.ErrRefused) {
		t.Errorf("a second append: %v", err)
	}
}

func TestAPageGoesPastAFirstEntryThatFillsIt(t *testing.T) {
	w, r := openLog(t)
	_, err := w.JetStream.Publish(t.Context(), "t.chat.ann", []byte(strings.Repeat("x", 2*pageBytes)))
	testkit.OK(t, err)
	add(t, w, "ann", "next")
	if page, err := r.Read(t.Context(), "ann", 1); err != nil || len(page.Entries) != 2 || page.More {
		t.Errorf("read %d entries, %v", len(page.Entries), err)
	}
}
