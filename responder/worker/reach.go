package worker

import (
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/turngate/turngate/internal/names"
)

// reachHeader has a worker's reach in its hello.
const reachHeader = "Turngate-Reach"

// reach names the receivers that a worker can send to. A name that ends
// in a colon is a chat service's, and counts only for the conversations whose ids begin with it.
type reach []string

func reachOf(o Options) reach {
	r := slices.AppendSeq(reach{streamReceiver}, maps.Keys(o.Receivers))
	for _, service := range o.ChatTokens {
		r = append(r, service+":")
	}
	return r
}

func (r reach) header() nats.Header { return nats.Header{reachHeader: r} }

// count returns how many of the receivers would take a conversation's reply.
func (r reach) count(key names.Key) (receivers int) {
	for _, name := range r {
		if !strings.HasSuffix(name, ":") || strings.HasPrefix(key.Conversation(), name) {
			receivers++
		}
	}
	return receivers
}
