package chatwoot

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/channel"
	"github.com/turngate/turngate/pipeline/internal/channel/markup"
)

// inbox is a kind of inbox, with the limits of the service behind it. Chatwoot accepts what is beyond those, and then fails or drops it.
type inbox struct {
	// class is Chatwoot's name for it, and name the end of a conversation's id.
	class, name string
	// length is the longest message, and title the longest title of a button. With 0 it shows no buttons.
	length, title int
}

// buttonText is the longest text that has buttons, or their titles, under it. It fits every inbox.
const buttonText = 1000

// inboxes has the web widget first, which also stands for an API inbox and any that is not known.
// Telegram's has no buttons, because Chatwoot would pass a button's id off as the person's words.
var inboxes = []inbox{
	{class: "Channel::WebWidget", length: 4096, title: buttonText},
	{class: "Channel::Email", name: "email", length: 10_000},
	{class: "Channel::FacebookPage", name: "facebook", length: 1000}, // It may be a page's Instagram account.
	{class: "Channel::Instagram", name: "instagram", length: 1000},
	{class: "Channel::Line", name: "line", length: 4096},
	{class: "Channel::Sms", name: "sms", length: 1600},
	{class: "Channel::Telegram", name: "telegram", length: 4096},
	{class: "Channel::Tiktok", name: "tiktok", length: 4096},
	{class: "Channel::TwilioSms", name: "twilio", length: 1600},
	{class: "Channel::Whatsapp", name: "whatsapp", length: 4096, title: 20},
}

func inboxWhere(is func(inbox) bool) inbox { return inboxes[max(slices.IndexFunc(inboxes, is), 0)] }

// addressOf puts the kind of inbox where a thread would be, so that a reply's limits follow from the conversation's id alone.
func addressOf(account, conversation int64, class string) channel.Address {
	kind := inboxWhere(func(i inbox) bool { return i.class == class })
	return channel.Address{Chat: fmt.Sprint(account, "-", conversation), Thread: kind.name}
}

var chatID = regexp.MustCompile(`^([0-9]+)-([0-9]+)$`)

// pathOf returns where the API has a conversation. A producer may have made up its id.
func pathOf(a channel.Address) (string, error) {
	if !chatID.MatchString(a.Chat) {
		return "", &channel.Refusal{Reason: "the id names no conversation; write it as chatwoot:ACCOUNT-CONVERSATION, such as chatwoot:1-42", Permanent: true}
	}
	return chatID.ReplaceAllString(a.Chat, "api/v1/accounts/$1/conversations/$2"), nil
}

func limitsAt(a channel.Address) (markup.Dialect, func(channel.Form) bool) {
	kind := inboxWhere(func(i inbox) bool { return i.name == a.Thread })
	return markup.Markdown(kind.length), kind.takes
}

// takes leaves out a file's URL, since Chatwoot takes only uploads.
func (i inbox) takes(f channel.Form) bool {
	if f.File != nil {
		return f.File.URL == ""
	}
	return !slices.ContainsFunc(f.Buttons, func(b chat.Button) bool { return channel.Length(b.Title) > i.title })
}
