package whatsapp

import "github.com/turngate/turngate/pipeline/internal/channel"

// reaction is the one emoji that a person now has on a message. It has none if they have removed theirs.
type reaction struct {
	To    string `json:"message_id"`
	Emoji string
}

// read takes any other emoji for the removal of a 👍, since Meta does not say which one it replaces.
func (r reaction) read() channel.Reaction {
	if channel.IsThumbUp(r.Emoji) {
		return channel.Reaction{To: r.To, Thumb: r.Emoji}
	}
	return channel.Reaction{To: r.To, Off: true, Replaced: r.Emoji != ""}
}
