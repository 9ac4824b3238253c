package pipeline_test

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
)

// refusingPoison starts a bot whose observer refuses the message "poison" until it has mended, and whose consumer stops at six entries.
func refusingPoison(t *testing.T, mended *atomic.Bool) (*observer, *testBot, pipeline.Config) {
	o := startObserver(t, func(_ *http.Request, e observed) int {
		if e.String() == "message poison" && !mended.Load() {
			return http.StatusBadRequest
		}
		return http.StatusOK
	})
	config := o.watching(pipeline.Config{DataDir: t.TempDir(), LeaseTTL: 2 * time.Second})
	bot := start(t, config)
	bot.Say("first", "hi")
	o.expect("first", "message hi", "reply hi")
	consumer := must(bot.js.Consumer(t.Context(), "TURNGATE_CHAT", "events")).CachedInfo().Config
	consumer.MaxAckPending = 6
	must(bot.js.UpdateConsumer(t.Context(), "TURNGATE_CHAT", consumer))
	testkit.OK(t, bot.Close())
	return o, start(t, config), config
}

// talk has a turn for each text, and returns the events that they make.
func talk(t *testing.T, bot *testBot, conversation string, texts ...string) (events []string) {
	for _, text := range texts {
		bot.Say(conversation, text)
		expectReply(t, bot, conversation, text)
		events = append(events, "message "+text, "reply "+text)
	}
	return events
}

func expectNoBookmarks(t *testing.T, bot *testBot) {
	log := journal.Log{JetStream: bot.js, Namespace: "turngate"}
	testkit.Eventually(t, "the bookmarks to go", func() bool { return must(log.CountBookmarks(t.Context())) == 0 })
}

func TestARefusedEventHoldsUpNoOtherConversationHoweverLongItsOwnGoesOn(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	o, bot, config := refusingPoison(t, &mended)
	events := talk(t, bot, "ann", "poison", "1", "2", "3", "4", "5")
	o.expect("bob", talk(t, bot, "bob", "before")...)
	testkit.OK(t, bot.Close())

	bot = start(t, config)
	events = append(events, talk(t, bot, "ann", "6", "7", "8", "9")...)
	o.expect("bob", talk(t, bot, "bob", "after")...)
	testkit.OK(t, bot.Admin().Erase(t.Context(), "bob"))
	o.expect("bob", "erasure")
	if len(o.unread("ann")) > 0 {
		t.Fatal("a later event has overtaken the refused one")
	}
	mended.Store(true)
	o.expect("ann", events...)
	o.expect("ann", talk(t, bot, "ann", "10")...)
	expectNoBookmarks(t, bot)
}

func TestManyRefusedConversationsHoldUpNoOtherAndCanBeErased(t *testing.T) {
	t.Parallel()
	o, bot, _ := refusingPoison(t, new(atomic.Bool))
	for i := range 10 {
		talk(t, bot, strconv.Itoa(i), "poison")
	}
	o.expect("bob", talk(t, bot, "bob", "hi")...)
	for i := range 10 {
		testkit.OK(t, bot.Admin().Erase(t.Context(), strconv.Itoa(i)))
	}
	anew := talk(t, bot, "0", "anew")
	for i := range 10 {
		o.expect(strconv.Itoa(i), "erasure")
	}
	o.expect("0", anew...)
	expectNoBookmarks(t, bot)
}

func TestPostsThatHangHoldUpNoOtherConversation(t *testing.T) {
	t.Parallel()
	var hanging atomic.Int64
	o := startObserver(t, func(r *http.Request, e observed) int {
		if e.String() == "message poison" {
			hanging.Add(1)
			<-r.Context().Done()
		}
		return http.StatusOK
	})
	bot := start(t, o.watching(pipeline.Config{DeliveryTimeout: time.Hour}))
	for i := range limits.EventPosts {
		bot.Say(strconv.Itoa(i), "poison")
	}
	testkit.Eventually(t, "every slot to be taken", func() bool { return hanging.Load() == limits.EventPosts })
	o.expect("bob", talk(t, bot, "bob", "hi")...)
}
