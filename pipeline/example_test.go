package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/turngate/turngate/ingest"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/responder"
)

// A whole bot: three quick messages get one reply.
func Example() {
	ctx, replies := context.Background(), make(chan string, 1)
	dir, _ := os.MkdirTemp("", "bot")
	defer func() { _ = os.RemoveAll(dir) }()

	bot, err := pipeline.Start(ctx, pipeline.Config{
		DataDir: dir,
		Model: responder.ModelFunc(func(_ context.Context, turn responder.Turn) (responder.Answer, error) {
			return responder.Answer{Text: fmt.Sprintf("You said %q.", turn.Text())}, nil
		}),
		Receiver: responder.ReceiverFunc(func(_ context.Context, reply responder.Reply) error {
			replies <- reply.Text
			return nil
		}),
	})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = bot.Close() }()

	for _, text := range []string{"hi", "I need a table", "for four"} {
		if _, err := bot.Send(ctx, "ann", ingest.Message{Text: text}); err != nil {
			log.Panic(err)
		}
	}
	fmt.Println(<-replies)
	// Output: You said "hi\nI need a table\nfor four".
}
