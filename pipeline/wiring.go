package pipeline

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/turngate/turngate/internal/models"
	"github.com/turngate/turngate/internal/webhook"
	"github.com/turngate/turngate/responder"
)

const (
	echoKind   = "echo"
	openAIKind = "openai"
)

// responderOptions are complete but for the store and the metrics.
func (c Config) responderOptions(client *http.Client) (responder.Options, error) {
	options := responder.Options{
		Logger: c.Logger, System: c.SystemPrompt,
		Quiet: *c.Quiet, MaxWait: c.MaxWait, MaxDiscards: *c.MaxDiscards,
		LeaseTTL: c.LeaseTTL, Concurrency: c.Concurrency, DrainTimeout: c.DrainTimeout,
		ModelTimeout: c.ModelTimeout, ModelAttempts: c.ModelAttempts,
		DeliveryTimeout: c.DeliveryTimeout, DeliveryRetryFor: c.DeliveryRetryFor,
	}
	var err error
	if options.Model, err = c.model(client); err != nil {
		return options, err
	}
	options.Receivers, err = c.receivers(client)
	return options, err
}

func (c Config) model(client *http.Client) (responder.Model, error) {
	switch {
	case c.Model != nil:
		return c.Model, nil
	case c.ModelKind == openAIKind:
		base, err := url.Parse(c.ModelURL)
		if err != nil {
			return nil, err
		}
		return models.NewOpenAI(client, base, c.ModelName, c.ModelAPIKey), nil
	default:
		return models.Echo{Delay: c.EchoDelay}, nil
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

// ungated forgives the space that people put after a comma.
func (c Config) ungated() []string {
	prefixes := make([]string, len(c.DocsUngated))
	for i, prefix := range c.DocsUngated {
		prefixes[i] = strings.TrimSpace(prefix)
	}
	return prefixes
}
