package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/turngate/turngate/benchmarks/internal/web"
)

// load is what a system is given. A conversation sends a turn's messages once the turn before has been answered.
type load struct {
	conversations, turns int
	senders              int64         // how many conversations may be sending at once
	sentences            int           // of 50 bytes, in each reply
	tokenGap             time.Duration // 0 has the model answer at once
}

var (
	loads = map[string]load{
		"short":  {conversations: 5000, turns: 1, senders: 64},
		"long":   {conversations: 200, turns: 40, senders: 200, sentences: 20},
		"stream": {conversations: 200, turns: 5, senders: 200, sentences: 20, tokenGap: 10 * time.Millisecond},
	}
	warmUp = load{conversations: 20, turns: 1, senders: 1}
)

const (
	burstMessages = 3
	// patience is how long a reply may take before it counts as lost.
	patience = time.Minute
)

var client = &http.Client{Timeout: patience, Transport: &http.Transport{MaxConnsPerHost: 32, MaxIdleConnsPerHost: 32}}

// play returns an error unless every message has been answered once, and in order.
func (r *rig) play(ctx context.Context, prefix string, l load) error {
	talks, ctx := errgroup.WithContext(ctx)
	senders := semaphore.NewWeighted(l.senders)
	for i := range l.conversations {
		talks.Go(func() error {
			conversation := fmt.Sprint(prefix, i)
			replies := r.outside.listen(conversation)
			for turn := range l.turns {
				if err := senders.Acquire(ctx, 1); err != nil {
					return err
				}
				sent, err := r.sendBurst(ctx, conversation, i+turn*burstMessages)
				senders.Release(1)
				if err != nil {
					return err
				}
				if err := awaitAnswers(ctx, replies, sent); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := talks.Wait(); err != nil {
		return err
	}
	time.Sleep(settleTime)
	return r.outside.check()
}

// sendBurst alternates between the workers. Each text names its conversation and its id, so a reply shows what it answers.
func (r *rig) sendBurst(ctx context.Context, conversation string, firstID int) (texts []string, _ error) {
	for id := firstID; id < firstID+burstMessages; id++ {
		text := fmt.Sprintf("%s/m%d", conversation, id)
		url := r.workerURLs[id%workers] + "/v1/conversations/" + conversation + "/messages"
		if _, err := web.Post(ctx, client, url, fmt.Sprintf(`{"id":"m%d","text":%q}`, id, text), http.StatusAccepted); err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

// awaitAnswers takes several replies for one burst, since a busy machine may spread it over more than a window.
func awaitAnswers(ctx context.Context, replies <-chan []string, sent []string) error {
	var answered []string
	for len(answered) < len(sent) {
		select {
		case texts := <-replies:
			answered = append(answered, texts...)
		case <-time.After(patience):
			return fmt.Errorf("of %q, only %q were answered", sent, answered)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if !slices.Equal(answered, sent) {
		return fmt.Errorf("%q were sent, but %q were answered", sent, answered)
	}
	return nil
}
