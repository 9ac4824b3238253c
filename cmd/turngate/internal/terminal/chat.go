// Package terminal is a terminal client that shows a turn as it happens.
package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/journal/feed"
	"github.com/turngate/turngate/internal/kit/text"
)

var errServerGone = errors.New("the server closed the connection; what was sent is kept, and will be answered")

// Run sends each line typed to a conversation, and shows its events. At the
// end of the input it stays until what was sent has been answered.
func Run(ctx context.Context, server api.Client, conversation string, screen Screen) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watched, err := server.Watch(ctx, conversation)
	if err != nil {
		return err
	}
	events, lines := pump(ctx, watched), pump(ctx, screen.Lines())
	var unanswered []string
	var preview feed.Preview
	for lines != nil || len(unanswered) > 0 && !screen.Interactive() {
		select {
		case line, open := <-lines:
			if !open {
				lines = nil
			} else if unanswered, err = say(ctx, server, conversation, line, unanswered, screen); err != nil {
				return err
			}
		case event, open := <-events:
			if !open && ctx.Err() == nil {
				return errServerGone
			}
			preview.Apply(event)
			screen.Preview(preview.Text)
			if lines := describe(event); lines != "" {
				_, _ = io.WriteString(screen, lines)
			}
			unanswered = afterEvent(unanswered, event)
		case <-ctx.Done():
			return nil
		}
	}
	return screen.Err()
}

// say sends a line. A refusal stops a script, but a person may carry on.
func say(ctx context.Context, server api.Client, conversation, line string, unanswered []string, screen Screen) ([]string, error) {
	if strings.TrimSpace(line) == "" {
		return unanswered, nil
	}
	request := api.SendRequest{Conversation: api.Conversation{Name: conversation}}
	request.Text = line
	ack, err := api.Send.Do(ctx, server.Call, request)
	if refusal, ok := errors.AsType[*api.Problem](err); ok && screen.Interactive() {
		_, err = io.WriteString(screen, note("not sent: %s", refusal.Detail))
		return unanswered, err
	}
	return append(unanswered, ack.ID), err
}

func afterEvent(unanswered []string, event feed.Event) []string {
	if event.Kind == feed.Generating {
		return unanswered
	}
	return slices.DeleteFunc(unanswered, func(id string) bool { return slices.Contains(event.Answers, id) })
}

func describe(event feed.Event) string {
	switch event.Kind {
	case feed.Waiting:
		return note("waiting %.1f s for more", max(event.Due.Sub(event.At), 0).Seconds())
	case feed.Generating:
		if event.Attempt > 1 {
			return note("the model failed; attempt %d", event.Attempt)
		}
		return note("drafting a reply to %s", count(len(event.Answers)))
	case feed.Discarded:
		return note("draft discarded (%s)", event.Reason)
	case feed.Replied:
		reply := "bot> " + strings.ReplaceAll(text.Printable(event.Text), "\n", "\n     ") + "\n"
		if event.Truncated {
			reply += note("the model's limit on length cut this reply off")
		}
		if event.Overtaken {
			reply += note("newer messages are waiting, so another reply follows")
		}
		return reply
	case feed.Silent:
		return note("the bot had nothing to say")
	case feed.TakenOver:
		return note("the conversation is paused, so the bot does not answer")
	case feed.Withdrawn, feed.Stopped:
		return note("%s %s", count(len(event.Answers)), event.Kind)
	case feed.Failed:
		return note("the turn failed: %s", event.Reason)
	}
	return ""
}

func note(format string, args ...any) string {
	return "   · " + text.Printable(fmt.Sprintf(format, args...)) + "\n"
}

func count(messages int) string {
	if messages == 1 {
		return "1 message"
	}
	return fmt.Sprintf("%d messages", messages)
}

// pump turns a sequence that blocks into a channel, which is closed at its end.
func pump[T any](ctx context.Context, values iter.Seq[T]) <-chan T {
	out := make(chan T)
	go func() {
		defer close(out)
		for value := range values {
			select {
			case out <- value:
			case <-ctx.Done():
				return
			}
		}
	}()
	return out
}
