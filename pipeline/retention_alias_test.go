package pipeline_test

import (
	"testing"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
)

func TestRetentionRemovesOnlyAPassingAlias(t *testing.T) {
	t.Parallel()
	bot := start(t, pipeline.Config{Model: make(puppet), Quiet: atOnce})
	log := journal.Log{JetStream: bot.js, Namespace: names.Default}
	testkit.OK(t, log.SetAlias(t.Context(), "number", "ann"))
	testkit.OK(t, log.SetPassingAlias(t.Context(), "question", "ann"))
	if to := must(log.Alias(t.Context(), "question")); to != "ann" {
		t.Fatalf("the question leads to %q", to)
	}
	settled(t, bot.js)
	sweep(t, bot.js, time.Now().Add(time.Hour))
	if number, question := must(log.Alias(t.Context(), "number")), must(log.Alias(t.Context(), "question")); number != "ann" || question != "" {
		t.Errorf("the number leads to %q, and the question to %q", number, question)
	}
}
