package pipeline

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/pipeline/internal/outbound/models"
	"github.com/turngate/turngate/responder"
)

const (
	echoKind      = "echo"
	openAIKind    = "openai"
	anthropicKind = "anthropic"
	httpKind      = "http"
	natsKind      = "nats"
)

// modelIs reports whether the model is of a kind. A program's own is of none.
func (c Config) modelIs(kind string) bool { return c.Model == nil && c.ModelKind == kind }

// hasChatModel reports whether the model is a provider's, and neither an agent nor the echo.
func (c Config) hasChatModel() bool { return c.modelIs(openAIKind) || c.modelIs(anthropicKind) }

// listedModel is the name by which OpenAI's clients know what answers them.
func (c Config) listedModel() string {
	if c.hasChatModel() {
		return c.ModelName
	}
	return "turngate"
}

func (c Config) promptBytes() int {
	if c.modelIs(natsKind) {
		return limits.AgentRequest
	}
	return 0
}

func (c Config) imageBytes() int {
	switch {
	case c.ModelTextOnly:
		return 0
	case c.modelIs(natsKind):
		return limits.AttachmentData
	default:
		return limits.PromptImages
	}
}

// endpoint is the same for bots that call one server with one key, and so have one rate limit. It is empty for any other model.
func (c Config) endpoint() string {
	if !c.hasChatModel() && !c.modelIs(httpKind) {
		return ""
	}
	return strings.TrimRight(c.ModelURL, "/") + " " + c.ModelAPIKey
}

func (c Config) modelParams() (models.Params, error) {
	params, err := models.ParseParams(c.ModelParams)
	if params.MaxTokens > 0 && c.ModelMaxTokens > 0 && params.MaxTokens != c.ModelMaxTokens {
		return params, fmt.Errorf("it limits an answer to %d tokens, and TURNGATE_MODEL_MAX_TOKENS to %d; keep one", params.MaxTokens, c.ModelMaxTokens)
	}
	return params, err
}

func (c Config) model(p *process) responder.Model {
	provider := models.Provider{Client: p.client, Name: c.ModelName, Key: c.ModelAPIKey, MaxTokens: c.ModelMaxTokens, TextOnly: c.ModelTextOnly}
	provider.URL, _ = url.Parse(c.ModelURL) // It is validated if it is used.
	if c.hasChatModel() {
		provider.Params, _ = c.modelParams() // They have been validated.
		provider.MaxTokens = cmp.Or(c.ModelMaxTokens, provider.Params.MaxTokens)
	}
	switch {
	case c.modelIs(openAIKind):
		return &models.OpenAI{Provider: provider}
	case c.modelIs(anthropicKind):
		return &models.Anthropic{Provider: provider}
	case c.modelIs(httpKind):
		return models.HTTPAgent{Provider: provider, ParseCommit: api.ParseCommit}
	case c.modelIs(natsKind):
		return models.NATSAgent{Conn: p.conn, Namespace: names.Namespace(c.Namespace), ParseCommit: api.ParseCommit}
	case c.modelIs(echoKind):
		return models.Echo{Delay: c.EchoDelay}
	default:
		return c.Model
	}
}

// transcriber borrows the model's key only for the model's own server.
func (c Config) transcriber(p *process) *models.Transcriber {
	provider := models.Provider{Client: p.client, Name: c.TranscribeModel, Key: c.TranscribeAPIKey}
	provider.URL, _ = url.Parse(c.TranscribeURL) // It is validated if it is used.
	if other, err := url.Parse(c.ModelURL); provider.Key == "" && err == nil && other.Scheme == provider.URL.Scheme && other.Host == provider.URL.Host {
		provider.Key = c.ModelAPIKey
	}
	return &models.Transcriber{Provider: provider}
}
