package pipeline

import (
	"fmt"
	"slices"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/pipeline/internal/channel"
	"github.com/turngate/turngate/pipeline/internal/channel/chatwoot"
	"github.com/turngate/turngate/pipeline/internal/channel/slack"
	"github.com/turngate/turngate/pipeline/internal/channel/telegram"
	"github.com/turngate/turngate/pipeline/internal/channel/whatsapp"
	"github.com/turngate/turngate/responder"
)

// services are the chat services. A line here is all that registers one.
var services = []channel.Service{
	chatwoot.Service,
	slack.Service,
	telegram.Service,
	whatsapp.Service,
}

func serviceNames() (names []string) {
	for _, s := range services {
		names = append(names, s.Name)
	}
	return names
}

func (c Config) validateChannels(check func(name string, err error)) {
	c.validateServices(check)
	check("REPLY_FORMAT", want(slices.Contains([]channel.Format{channel.Rich, channel.Plain, channel.Verbatim}, channel.Format(c.ReplyFormat)),
		fmt.Sprintf("it is %q; set it to rich, plain or verbatim", c.ReplyFormat)))
	check("STAFF_PAUSE", atLeast(c.StaffPause, 1))
	check("LOOP_LIMIT", limit(c.LoopLimit))
}

// connectChannels gives the worker each chat service as a receiver. One that it has no token for is left to other workers.
func (b *bot) connectChannels(p *process) {
	c, w := b.config, &b.worker
	w.Chats = map[string]func(responder.Reply, []journal.Part) []journal.Piece{}
	w.Handovers = map[string]func(string) []journal.Piece{}
	for _, s := range services {
		values := c.valuesOf(s)
		if values[channel.Token] == "" {
			absent := channel.NewAbsent(s.Traits, channel.Format(c.ReplyFormat), b.Log, c.Logger)
			w.Chats[s.Name] = absent.Pieces
			w.Handovers[s.Name] = absent.Handover
			continue
		}
		service, policy := s.Open(values, p.client, c.channelPolicy())
		link := channel.NewLink(s.Traits, service, policy, b.producer.Relaying(), b.Log, w.Metrics, c.Logger)
		w.Model = link.Typing(link.Previews(b.Feed, w.Model))
		w.Chats[link.Name()] = link.Pieces
		w.Handovers[link.Name()] = link.Handover
		w.ChatTokens = append(w.ChatTokens, link.Name())
		b.Channels = append(b.Channels, link)
	}
	b.Files = channel.NewFiles(b.Log, b.Channels)
	w.ReadFile = b.Files.Read
	w.ReadImage = b.Files.ReadImage
	if c.LoopLimit > 0 {
		breaker := &channel.Breaker{Limit: c.LoopLimit, All: c.OwnChannel || c.LoopLimitAll, Links: b.Channels, Intake: b.producer, Metrics: w.Metrics, Logger: c.Logger}
		w.Model = breaker.Around(w.Model)
	}
}

func (c Config) channelPolicy() channel.Policy {
	return channel.Policy{
		AddressedOnly: c.AddressedOnly, ResendUnknown: c.ResendUnknown, DedupeWindow: c.DedupeWindow,
		Format: channel.Format(c.ReplyFormat), ObeysNew: c.hasChatModel() || c.modelIs(echoKind),
	}
}
