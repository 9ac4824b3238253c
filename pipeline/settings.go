package pipeline

import (
	"strings"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/internal/journal/ledger"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/store"
	"github.com/turngate/turngate/internal/store/embedded"
	"github.com/turngate/turngate/responder/worker"
)

// The methods in this file are for settings that are valid. Each gives one part of the pipeline its share of them.

func (c Config) server() embedded.Config {
	sync, _ := c.syncInterval()
	return embedded.Config{Dir: c.DataDir, Addr: c.NATSAddr, Token: c.Token, Sync: sync, MaxBytes: c.maxStorage()}
}

func (c Config) maxStorage() int64 { return int64(c.MaxStorageMB) << 20 }

func (c Config) credentials() store.Credentials {
	return store.Credentials{Creds: c.NATSCreds, CA: c.NATSCA, Cert: c.NATSCert, Key: c.NATSKey}
}

func (c Config) storage() store.Config {
	return store.Config{
		Namespace: names.Namespace(c.Namespace), Replicas: c.Replicas, MaxBytes: c.maxStorage(),
		DedupeWindow: c.DedupeWindow, AckWait: c.LeaseTTL, StaffPause: c.StaffPause, HistoryBytes: *c.HistoryBytes, AgentOnNATS: c.modelIs(natsKind),
	}
}

func (c Config) history() ledger.Budget {
	budget := ledger.Budget{Lines: *c.HistoryLines, Bytes: *c.HistoryBytes}
	if c.modelIs(natsKind) {
		budget.Carried = limits.AgentHistory
	}
	return budget
}

func (c Config) policy() worker.Policy {
	return worker.Policy{
		Quiet: *c.Quiet, MaxWait: c.MaxWait, MaxDiscards: *c.MaxDiscards, Speculate: c.Speculate, Adaptive: c.Adaptive && *c.Quiet > 0,
		ModelAttempts: c.ModelAttempts, ModelRetryFor: *c.ModelRetryFor, DeliveryRetryFor: c.DeliveryRetryFor,
		History: c.history(),
		Notice:  journal.Notice{Text: c.failureText(), ChatOnly: c.FailureText == nil && !c.OwnChannel},
		// An agent that was given no history might act wrongly, where a chat model only answers less well.
		LastResort:   c.hasChatModel(),
		ReadsFiles:   c.hasChatModel(),
		RecallImages: c.hasChatModel() && !c.ModelTextOnly, Transcribe: c.TranscribeURL != "", PromptBytes: c.promptBytes(),
	}
}

func (c Config) failureText() string {
	if c.FailureText == nil {
		return "Sorry, I could not answer that. Please try again in a little while."
	}
	return strings.TrimSpace(*c.FailureText)
}

// trimmed forgives the space that people put after a comma.
func trimmed(list []string) (items []string) {
	for _, item := range list {
		items = append(items, strings.TrimSpace(item))
	}
	return items
}
