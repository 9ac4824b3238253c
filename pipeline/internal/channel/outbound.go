package channel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/responder"
)

// Format is what becomes of the Markdown in a reply.
type Format string

// The formats. Rich is the service's own markup, Plain has none, and Verbatim is the text as it was written.
const (
	Rich     Format = "rich"
	Plain    Format = "plain"
	Verbatim Format = "verbatim"
)

// Pieces cuts a reply into messages. It returns none for another channel's conversation.
// A reply of which some parts are done is cut as they were, even if the format has changed since.
func (l *Link) Pieces(reply chat.Reply, done []journal.Part) (pieces []journal.Piece) {
	if _, ours := l.traits.address(reply.Conversation); !ours {
		return nil
	}
	rendered := l.policy.Format != Verbatim
	if i := slices.IndexFunc(done, func(part journal.Part) bool { return part.Receiver == l.Name() }); i >= 0 {
		rendered = done[i].Rendered
	}
	laidOut := l.traits.in(reply.Conversation).layOut(l.cut(reply.Conversation, reply.Text, reply.Truncated, rendered), reply.Extras)
	if reply.Template != nil && strings.TrimSpace(reply.Text) == "" && len(reply.Attachments) == 0 {
		laidOut = []forms{nil} // The template is all that there is to send.
	}
	for i, piece := range laidOut {
		send := func(ctx context.Context) (journal.Sent, error) { return l.sendFindably(ctx, reply, piece) }
		pieces = append(pieces, journal.Piece{Send: send, Rendered: rendered})
		if slices.ContainsFunc(done, func(part journal.Part) bool { return part.Receiver == l.Name() && part.Index == i && part.Template }) {
			break
		}
	}
	return pieces
}

// sendPiece posts a piece, or the reply's template if the log or the service says that only that is allowed.
func (l *Link) sendPiece(ctx context.Context, reply chat.Reply, piece forms) (sent journal.Sent, err error) {
	if err := l.checkAccount(ctx, reply); err != nil {
		return sent, err
	}
	to, closed, err := l.destinationOf(ctx, reply)
	if err != nil {
		return sent, err
	}
	hasTemplate := reply.Template != nil && l.traits.Window > 0
	if len(piece) == 0 && !hasTemplate {
		return sent, responder.Permanent(fmt.Errorf("%s: the service has no templates; send a text beside the template", l.Name()))
	}
	if !hasTemplate || len(piece) > 0 && !closed {
		sent.Message, err = l.send(ctx, to, piece)
		if refusal, refused := errors.AsType[*Refusal](err); !hasTemplate || !refused || refusal.Cause != WindowClosed {
			return sent, err
		}
	}
	sent.Message, err = l.post(ctx, to, Form{Template: reply.Template})
	sent.Template = err == nil
	return sent, err
}

// send posts the first form of a piece that the service takes.
func (l *Link) send(ctx context.Context, to Address, piece forms) (message string, err error) {
	for _, form := range piece {
		if form.Rich && l.policy.Format != Rich {
			continue
		}
		if !form.isText() && !l.traits.in(l.traits.conversation(to)).Takes(form) {
			l.logger.Info("buttons or a file are beyond the service's limits, so they go as text", "chat", to.Chat)
			continue
		}
		message, err = l.post(ctx, to, form)
		if refusal, refused := errors.AsType[*Refusal](err); !refused || !refusal.allowsPlainer(form) {
			break
		}
		l.logger.Warn("the service refused a reply's markup, buttons or file, so it goes in a plainer form", "error", err)
	}
	return message, err
}

// allowsPlainer reports whether the service may take a plainer form than the refused one. There are too many ways to refuse
// buttons and files to list them, so any final refusal counts. If its cause was something else, the plain text fails too.
func (r *Refusal) allowsPlainer(refused Form) bool {
	return r.Markup || !refused.isText() && r.Permanent && r.Cause != WindowClosed
}

func (l *Link) post(ctx context.Context, to Address, form Form) (string, error) {
	if err := l.awaitPace(ctx, to.Chat); err != nil {
		return "", err
	}
	var refusal *Refusal
	defer func() { l.finishSend(to.Chat, refusal) }()
	if l.sends.Wait(ctx) != nil {
		return "", journal.ErrNotYet
	}
	message, err := l.channel.Send(ctx, to, form)
	// A message ends the typing sign and the preview.
	l.typed.Refill(l.traits.conversation(to), time.Now())
	l.notePreview(to, "")
	if !errors.As(err, &refusal) {
		return message, err
	}
	return "", l.policy.classify(fmt.Errorf("%s: %w", l.traits.Name, err), refusal)
}

// classify marks an error so that the responder knows whether to send again.
func (p Policy) classify(err error, refusal *Refusal) error {
	if refusal.Unsure {
		err = fmt.Errorf("%w from %w", responder.ErrUnconfirmed, err)
	}
	if refusal.Permanent || refusal.Unsure && !p.ResendUnknown {
		return responder.Permanent(err)
	}
	return responder.RetryAfter(err, refusal.Wait)
}
