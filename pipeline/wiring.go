package pipeline

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/models"
	"github.com/turngate/turngate/internal/webhook"
	"github.com/turngate/turngate/responder"
)

const (
	echoKind      = "echo"
	openAIKind    = "openai"
	anthropicKind = "anthropic"
	httpKind      = "http"
	natsKind      = "nats"
)

// responderOptions are complete but for the store, the model and the metrics.
func (c Config) responderOptions(client *http.Client) (responder.Options, error) {
	options := responder.Options{
		Logger: c.Logger, System: c.SystemPrompt,
		Quiet: *c.Quiet, MaxWait: c.MaxWait, MaxDiscards: *c.MaxDiscards,
		LeaseTTL: c.LeaseTTL, Concurrency: c.Concurrency, DrainTimeout: c.DrainTimeout,
		ModelTimeout: c.ModelTimeout, ModelAttempts: c.ModelAttempts,
		DeliveryTimeout: c.DeliveryTimeout, DeliveryRetryFor: c.DeliveryRetryFor, Speculate: c.Speculate,
		ModelRetryFor: *c.ModelRetryFor, HistoryLines: *c.HistoryLines, HistoryBytes: *c.HistoryBytes,
		FailureText: c.failureText(), FailureTextToAll: c.FailureText != nil,
		// An agent that was given no history might act wrongly, where a chat model only answers less well.
		LastResort: c.Model == nil && (c.ModelKind == openAIKind || c.ModelKind == anthropicKind),
	}
	if c.agentOnNATS() {
		options.PromptBytes = limits.AgentRequest
	}
	var err error
	options.Receivers, err = c.receivers(client)
	return options, err
}

func (c Config) model(client *http.Client, storage *storage) responder.Model {
	provider := models.Provider{Client: client, Name: c.ModelName, Key: c.ModelAPIKey, MaxTokens: c.ModelMaxTokens, TextOnly: c.ModelTextOnly}
	provider.URL, _ = url.Parse(c.ModelURL) // It is validated for the kinds that use it.
	if c.Model != nil {
		return c.Model
	}
	switch c.ModelKind {
	case openAIKind:
		return &models.OpenAI{Provider: provider}
	case anthropicKind:
		return models.Anthropic{Provider: provider}
	case httpKind:
		return models.HTTPAgent{Provider: provider}
	case natsKind:
		return models.NATSAgent{Conn: storage.conn, Namespace: storage.Namespace()}
	default:
		return models.Echo{Delay: c.EchoDelay}
	}
}

// receivers have names that receipts store, so they must not change.
func (c Config) receivers(client *http.Client) (map[string]responder.Receiver, error) {
	receivers := map[string]responder.Receiver{}
	if c.Receiver != nil {
		receivers["go"] = c.Receiver
	}
	if c.WebhookURL != "" {
		hook, err := webhook.New(client, c.WebhookURL, c.WebhookSecret)
		if err != nil {
			return nil, err
		}
		receivers["webhook"] = hook
	}
	return receivers, nil
}

func (c Config) failureText() string {
	if c.FailureText == nil {
		return "Sorry, I could not answer that. Please try again in a little while."
	}
	return strings.TrimSpace(*c.FailureText)
}

func (c Config) agentOnNATS() bool { return c.Model == nil && c.ModelKind == natsKind }

// trimmed forgives the space that people put after a comma.
func trimmed(list []string) (items []string) {
	for _, item := range list {
		items = append(items, strings.TrimSpace(item))
	}
	return items
}
