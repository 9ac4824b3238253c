package api

import (
	"github.com/turngate/turngate/admin"
	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/journal"
)

// The requests and answers of operations on conversations.
type (
	// Conversation names one.
	Conversation struct {
		Name string `json:"conversation"`
	}
	// SendRequest is a message for a conversation.
	SendRequest struct {
		Conversation
		journal.MessageJSON
	}
	// SayRequest is something that staff or the application says.
	SayRequest struct {
		Conversation
		chat.Say
		// ID stands in for that of Say, since JSON may give it as a number.
		ID journal.ID `json:"id,omitempty"`
	}
	// MessageRequest names a message.
	MessageRequest struct {
		Conversation
		ID journal.ID `json:"id"`
	}
	// EditMessageRequest gives one a new text.
	EditMessageRequest struct {
		MessageRequest
		Text string `json:"text"`
		// Written is when the edit was made. With it, the edit is dropped if the message has a newer one.
		Written journal.Timestamp `json:"written,omitzero"`
	}
	// BounceRequest names a reply or a part, and says why it did not arrive.
	BounceRequest struct {
		Conversation
		ID    string `json:"id"`
		Error string `json:"error"`
	}
	// PauseRequest may say for how long.
	PauseRequest struct {
		Conversation
		For string `json:"for,omitempty"`
	}
	// ResumeRequest may ask the bot to answer the messages that a pause has kept from it.
	ResumeRequest struct {
		Conversation
		Answer bool `json:"answer,omitempty"`
	}
	// ClaimRequest names a draft.
	ClaimRequest struct {
		Draft string `json:"draft"`
		Note  string `json:"note,omitempty"`
	}
	// Claimed is the answer to a claim that succeeded. One that did not gets an error.
	Claimed struct {
		Fresh bool `json:"fresh"`
	}
	// TimelineRequest asks for a page of a conversation.
	TimelineRequest struct {
		Conversation
		admin.Page
		// Turns asks for so many whole turns, in place of a limit of entries.
		Turns int `json:"turns,omitempty"`
	}
	// SearchRequest asks for a page of the conversations, or of some of them.
	SearchRequest struct {
		admin.Filter
		admin.Page
	}
	// RetryRequest names a failure.
	RetryRequest struct {
		Conversation
		Seq uint64 `json:"seq"`
	}
	// DismissRequest may name one of a conversation's failures.
	DismissRequest struct {
		Conversation
		Seq uint64 `json:"seq,omitempty"`
		// Through may be the last entry that staff have seen. Whatever came later is then not dismissed.
		Through uint64 `json:"through,omitempty"`
		// WaitOnly leaves the failures as they are. The staff's token always does.
		WaitOnly bool `json:"wait_only,omitempty"`
	}
	// RetryAllRequest may say how far back to go, as a time or as a duration.
	RetryAllRequest struct {
		Since string `json:"since,omitempty"`
	}
	// UsageRequest may say how far back to go, as a time or as a duration. The default is 24h.
	// Days asks instead for so many days in the bot's time zone, of which today is the last.
	UsageRequest struct {
		Since string `json:"since,omitempty"`
		Days  int    `json:"days,omitempty"`
	}
	// Retried is the answer to the retry of one failure.
	Retried struct {
		Retried uint64 `json:"retried"`
	}
)

func turns(name, description string) Spec {
	return Spec{Group: TurnsGroup, Name: name, Description: description}
}

// The operations on conversations.
var (
	Send          = define[SendRequest, chat.Ack](turns("send", "Store a message."))
	Say           = define[SayRequest, chat.Ack](turns("say", "Send something from staff or the application, like a reply."))
	EditMessage   = define[EditMessageRequest, chat.Ack](turns("edit", "Replace a message's text."))
	DeleteMessage = define[MessageRequest, chat.Ack](turns("delete", "Withdraw a message."))
	Typing        = define[Conversation, chat.Ack](turns("typing", "Extend the window."))
	Pause         = define[PauseRequest, chat.Ack](turns("pause", "Let a person take over."))
	Resume        = define[ResumeRequest, chat.Ack](turns("resume", "End a pause, and optionally let the bot answer what was left."))
	Stop          = define[Conversation, chat.Ack](turns("stop", "Drop what is pending."))
	Reset         = define[Conversation, chat.Ack](turns("reset", "Empty the history, and remove the agent's state."))
	Bounce        = define[BounceRequest, chat.Ack](turns("bounce", "Report that a reply or a part did not arrive after all."))
	Claim         = define[ClaimRequest, Claimed](turns("claim", "Ask whether a draft is fresh, before a side effect."))
	Conversations = define[SearchRequest, admin.Conversations](turns("list", "List or search conversations."))
	Timeline      = define[TimelineRequest, admin.Timeline](turns("timeline", "Show a conversation's state and log."))
	Failures      = define[admin.Page, admin.Failures](turns("failures", "List failed turns and deliveries."))
	Retry         = define[RetryRequest, Retried](turns("retry", "Retry a failed turn or delivery."))
	RetryAll      = define[RetryAllRequest, admin.Retries](turns("retry_all", "Retry all failures and waiting replies, or those since a time."))
	Dismiss       = define[DismissRequest, admin.Dismissal](turns("dismiss", "Settle a conversation's failures and its wait for a human, or one failure, without an answer."))
	Deliver       = define[Conversation, struct{}](turns("deliver", "Send a reply that waits for its next attempt now."))
	Status        = define[struct{}, admin.Status](turns("status", "Show NATS, the backlog and the failures."))
	Usage         = define[UsageRequest, admin.Usage](turns("usage", "Show turns, discards, waits and tokens by the hour."))
	Erase         = define[Conversation, struct{}](turns("erase", "Remove a conversation from everywhere that it is stored."))

	// Turns is all of them.
	Turns = []Spec{
		Send.Spec, Say.Spec, EditMessage.Spec, DeleteMessage.Spec, Typing.Spec, Pause.Spec, Resume.Spec, Stop.Spec, Reset.Spec, Bounce.Spec,
		Claim.Spec, Conversations.Spec, Timeline.Spec, Failures.Spec, Retry.Spec, RetryAll.Spec, Dismiss.Spec, Deliver.Spec, Status.Spec, Usage.Spec, Erase.Spec,
	}
)
