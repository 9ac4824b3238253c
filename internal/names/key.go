package names

import (
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"unicode/utf8"

	"github.com/turngate/turngate/internal/limits"
)

// Key is a conversation id in the form that subjects and buckets accept:
// letters, digits, '-' and '_' stand for themselves, and any other byte is
// '=' and two upper-case hex digits.
type Key string

// KeyOf returns the key of a conversation.
func KeyOf(conversation string) (Key, error) {
	switch {
	case conversation == "":
		return "", errors.New("the conversation id is empty; give one, such as the user's id")
	case len(conversation) > limits.ConversationID:
		return "", fmt.Errorf("the conversation id has %d bytes; shorten it to %d", len(conversation), limits.ConversationID)
	case !utf8.ValidString(conversation):
		return "", errors.New("the conversation id is not UTF-8; encode it as UTF-8")
	}
	return escape(conversation), nil
}

func escape(s string) Key {
	var key strings.Builder
	for _, b := range []byte(s) {
		if plain(b) {
			key.WriteByte(b)
		} else {
			fmt.Fprintf(&key, "=%02X", b)
		}
	}
	return Key(key.String())
}

// ParseKey checks a key. It accepts only what KeyOf returns, so a conversation has one subject.
func ParseKey(s string) (Key, error) {
	key, err := KeyOf(Key(s).Conversation())
	if err == nil && string(key) != s {
		return "", fmt.Errorf("the subject does not end in a conversation key; end it in %s", key)
	}
	return key, err
}

// Conversation returns the id that k stands for.
func (k Key) Conversation() string {
	if !strings.Contains(string(k), "=") {
		return string(k)
	}
	id := make([]byte, 0, len(k))
	for i := 0; i < len(k); i++ {
		if k[i] == '=' && i+2 < len(k) {
			if decoded, err := hex.AppendDecode(id, []byte(k[i+1:i+3])); err == nil {
				id, i = decoded, i+2
				continue
			}
		}
		id = append(id, k[i])
	}
	return string(id)
}

// LogValue makes a log show the id, which is what an operator searches for and gives to commands.
func (k Key) LogValue() slog.Value { return slog.StringValue(k.Conversation()) }

func plain(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '-' || b == '_'
}
