package telegram

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

// content is what a message says, in the form that a model reads.
type content struct {
	Text, Unread string
	Files        []chat.Attachment
	// Mentioned are the people who are mentioned by id, and not by username.
	Mentioned []user
}

// body is the part of a message that a person composed. Its type is told by which field is present.
type body struct {
	media
	Text, Caption   string
	Entities        []entity
	CaptionEntities []entity  `json:"caption_entities"`
	Rich            *richNode `json:"rich_message"`

	Sticker *struct{ Emoji string }
	Venue   *struct {
		Title, Address string
		Location       location
	}
	Contact *contact
	Dice    *struct {
		Emoji string
		Value int
	}
	Poll *struct {
		Question, Description string
		Options               []option
	}
	Checklist *struct {
		Title string
		Tasks []task
	}
	Story         *story
	Game, Invoice *struct{ Title, Description string }
	WebApp        *struct {
		Data   string
		Button string `json:"button_text"`
	} `json:"web_app_data"`
	Paid struct {
		Media []media `json:"paid_media"`
	} `json:"paid_media"`

	fields  map[string]json.RawMessage
	garbled bool
}

// media is what a message, a block of a rich message and a paid item can each hold.
type media struct {
	Photo                                    []file // from the smallest size to the largest
	Animation, Document, Video, Audio, Voice *file
	VideoNote                                *file                   `json:"video_note"`
	VoiceNote                                *file                   `json:"voice_note"`
	Live                                     *struct{ Photo []file } `json:"live_photo"`
	Location                                 *location
}

type file struct {
	ID   string `json:"file_id"`
	Type string `json:"mime_type"`
	Name string `json:"file_name"`
}

type location struct{ Latitude, Longitude float64 }

func (l location) String() string { return fmt.Sprintf("[location: %v, %v]", l.Latitude, l.Longitude) }

// contact has one number. Its other numbers and details are only in the vCard.
type contact struct {
	user
	Phone string `json:"phone_number"`
	VCard string
}

// vCardDetail matches a line of a vCard that a person would read. Its group is the value, whose parts end at a ";".
var vCardDetail = regexp.MustCompile(`(?m)^(?:\w+\.)?(?:TEL|EMAIL|ADR|ORG|TITLE|URL|BDAY|NOTE)(?:;[^:\n]*)?:([^\r\n]*)`)

func (c contact) String() string {
	details := []string{c.name(), c.Phone}
	for _, match := range vCardDetail.FindAllStringSubmatch(c.VCard, -1) {
		if match[1] != c.Phone {
			details = append(details, strings.Split(match[1], ";")...)
		}
	}
	return channel.Note("contact", details...)
}

type story struct{ Chat chatInfo }

func (s story) String() string { return channel.Note("story that bots cannot open", s.Chat.name()) }

type option struct {
	ID   string `json:"persistent_id"`
	Text string
}

type task struct {
	ID     int
	Text   string
	DoneAt int64 `json:"completion_date"`
	DoneBy *user `json:"completed_by_user"`
}

// unnamedType stands for the content of a message that has no field for it, which is how Telegram sends what bots cannot see.
const unnamedType = "unknown"

// notices are the fields of messages that Telegram writes itself.
var notices = strings.Fields(`
	boost_added channel_chat_created chat_background_set chat_owner_changed chat_owner_left checklist_tasks_added
	checklist_tasks_done community_chat_added community_chat_removed connected_website delete_chat_photo
	direct_message_price_changed forum_topic_closed forum_topic_created forum_topic_edited forum_topic_reopened
	general_forum_topic_hidden general_forum_topic_unhidden gift gift_upgrade_sent giveaway_completed giveaway_created
	giveaway_winners group_chat_created left_chat_member managed_bot_created message_auto_delete_timer_changed
	new_chat_members new_chat_photo new_chat_title paid_message_price_changed pinned_message poll_option_added
	poll_option_deleted proximity_alert_triggered refunded_payment suggested_post_approval_failed suggested_post_approved
	suggested_post_declined suggested_post_paid suggested_post_refunded supergroup_chat_created unique_gift video_chat_ended
	video_chat_participants_invited video_chat_scheduled video_chat_started write_access_allowed`)

// commonFields can come with any type of message, so they do not name an unknown one.
var commonFields = strings.Fields(`
	author_signature business_connection_id caption caption_entities chat date direct_messages_topic edit_date effect_id
	entities ephemeral_message_id external_reply forward_date forward_from forward_from_chat forward_from_message_id
	forward_origin forward_sender_name forward_signature from guest_bot_caller_chat guest_bot_caller_user guest_query_id
	has_media_spoiler has_protected_content is_automatic_forward is_from_offline is_paid_post is_topic_message
	link_preview_options media_group_id message_id message_thread_id origin paid_star_count quote receiver_user reply_markup
	reply_to_checklist_task_id reply_to_message reply_to_poll_option_id reply_to_story sender_boost_count sender_business_bot
	sender_chat sender_tag show_caption_above_media suggested_post_info text via_bot`)

func (b *body) isNotice() bool {
	return slices.ContainsFunc(notices, func(field string) bool { return b.fields[field] != nil })
}

func (b *body) content() content {
	c := content{Files: b.files()}
	for _, paid := range b.Paid.Media {
		c.Files = append(c.Files, paid.files()...)
	}
	for _, e := range slices.Concat(b.Entities, b.CaptionEntities) {
		c.noteMention(e.style)
	}
	shown := cmp.Or(marked(b.Text, b.Entities), strings.TrimSpace(c.readRich(b.Rich)), b.description())
	caption := marked(b.Caption, b.CaptionEntities)
	if shown == "" && len(c.Files) == 0 && (caption == "" || b.typeName() != unnamedType) {
		c.Unread = b.typeName()
		shown = channel.Placeholder(c.Unread)
	}
	c.Text = channel.Join(" ", shown, caption)
	return c
}

func (c *content) noteMention(s style) {
	if s.Type == "text_mention" {
		c.Mentioned = append(c.Mentioned, s.User)
	}
}

func (b *body) typeName() string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(b.fields)), func(name string) bool { return slices.Contains(commonFields, name) })
	return cmp.Or(strings.Join(names, ", "), unnamedType)
}

// description puts into words what is neither text nor a file.
func (b *body) description() string {
	switch {
	case b.Sticker != nil:
		return cmp.Or(b.Sticker.Emoji, "[sticker]")
	case b.Venue != nil:
		return channel.Join(" ", b.Venue.Location.String(), channel.Join(", ", b.Venue.Title, b.Venue.Address))
	case b.Location != nil:
		return b.Location.String()
	case b.Contact != nil:
		return b.Contact.String()
	case b.Dice != nil:
		return channel.Note("dice", b.Dice.Emoji, fmt.Sprint("rolled ", b.Dice.Value))
	case b.Poll != nil:
		lines := []string{channel.Note("poll", b.Poll.Question, b.Poll.Description)}
		for _, option := range b.Poll.Options {
			lines = append(lines, option.Text)
		}
		return strings.Join(lines, "\n- ")
	case b.Checklist != nil:
		lines := []string{channel.Note("checklist", b.Checklist.Title)}
		for _, task := range b.Checklist.Tasks {
			lines = append(lines, checkbox(task.DoneAt != 0 || task.DoneBy != nil)+" "+task.Text)
		}
		return strings.Join(lines, "\n- ")
	case b.Story != nil:
		return b.Story.String()
	case b.Game != nil:
		return channel.Note("game", b.Game.Title, b.Game.Description)
	case b.Invoice != nil:
		return channel.Note("invoice", b.Invoice.Title, b.Invoice.Description)
	case b.WebApp != nil:
		return channel.Note("web app data", b.WebApp.Button, b.WebApp.Data)
	}
	return ""
}

// choice returns the text of one of a checklist's tasks or a poll's options, if there is one with that id.
func (b *body) choice(taskID int, optionID string) string {
	if b.Checklist != nil && taskID != 0 {
		if i := slices.IndexFunc(b.Checklist.Tasks, func(t task) bool { return t.ID == taskID }); i >= 0 {
			return b.Checklist.Tasks[i].Text
		}
	}
	if b.Poll != nil && optionID != "" {
		if i := slices.IndexFunc(b.Poll.Options, func(o option) bool { return o.ID == optionID }); i >= 0 {
			return b.Poll.Options[i].Text
		}
	}
	return ""
}

func (m media) files() []chat.Attachment {
	switch speech, video := cmp.Or(m.Voice, m.VoiceNote, m.Audio), cmp.Or(m.Animation, m.Video, m.VideoNote); {
	case len(m.Photo) > 0:
		return m.Photo[len(m.Photo)-1].as("image/jpeg")
	case m.Live != nil:
		return media{Photo: m.Live.Photo}.files()
	case speech != nil && !strings.HasPrefix(speech.Type, "audio/"):
		return speech.as("audio/ogg")
	case speech != nil:
		return speech.as(speech.Type)
	case video != nil:
		return video.as(cmp.Or(video.Type, "video/mp4"))
	case m.Document != nil:
		return m.Document.as(m.Document.Type)
	}
	return nil
}

// as returns the file with a type, or nothing if it has no id.
func (f file) as(mediaType string) []chat.Attachment {
	if f.ID == "" {
		return nil
	}
	return []chat.Attachment{{ID: f.ID, Type: mediaType, Name: f.Name}}
}

func checkbox(checked bool) string {
	if checked {
		return "[x]"
	}
	return "[ ]"
}
