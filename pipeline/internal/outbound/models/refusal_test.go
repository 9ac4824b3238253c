package models_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/internal/names"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline/internal/outbound/models"
	"github.com/turngate/turngate/responder"
)

func problem(message, code string) string {
	return fmt.Sprintf(`{"error":{"message":%q,"param":null,"code":%q}}`, message, code)
}

func TestHowAnErrorIsClassified(t *testing.T) {
	for name, c := range map[string]struct {
		kind   kind
		status int
		body   string
		class  class
		ends   string // the end of the error's text
	}{
		"openai context":        {openAI, 400, problem("Too much.", "context_length_exceeded"), tooLong, "400: Too much."},
		"openai never passes":   {openAI, 429, problem("Request too large for m on tokens per min: Limit 30000, Requested 41000.", "rate_limit_exceeded"), tooLong, ""},
		"openai rate":           {openAI, 429, problem("Rate limit reached on tokens per min.", "rate_limit_exceeded"), limited, ""},
		"openai credit":         {openAI, 429, problem("You exceeded your current quota.", "insufficient_quota"), permanent, ""},
		"openai output limit":   {openAI, 400, problem("max_tokens is too large: 1000. This model supports at most 512 completion tokens.", ""), permanent, ""},
		"openai image":          {openAI, 400, problem("You uploaded an unsupported image.", "invalid_image_format"), rejected, ""},
		"openai key":            {openAI, 401, problem("sk-secret is wrong", "invalid_api_key"), permanent, "API_KEY): [key] is wrong"},
		"gateway timeout":       {openAI, 504, problem("The request is too long in coming", ""), retried, ""},
		"gateway starting":      {openAI, 503, problem("Pulling the container image", ""), retried, ""},
		"slow request":          {openAI, 500, problem("The request took too long", ""), retried, ""},
		"openai fault":          {openAI, 500, problem("The server had an error.", "server_error"), retried, ""},
		"azure filter":          {openAI, 400, problem("The response was filtered", "content_filter"), rejected, ""},
		"azure rate":            {openAI, 429, problem("Requests have exceeded token rate limit of your tier.", "429"), limited, ""},
		"azure deployment":      {openAI, 404, problem("No such deployment.", "DeploymentNotFound"), permanent, "MODEL_NAME): No such deployment."},
		"anthropic context":     {anthropic, 400, problem("prompt is too long: 215000 tokens > 200000 maximum", ""), tooLong, ""},
		"anthropic both":        {anthropic, 400, problem("input length and `max_tokens` exceed context limit: 199500 + 1000 > 200000", ""), tooLong, ""},
		"anthropic bytes":       {anthropic, 413, `{"type":"error","error":{"type":"request_too_large","message":"Too many bytes."}}`, tooLong, ""},
		"anthropic limit":       {anthropic, 400, problem("max_tokens: 1000 > 512, which is the maximum allowed number of output tokens", ""), permanent, ""},
		"anthropic rate":        {anthropic, 429, problem("Over 20,000 input tokens per minute. Reduce the prompt length, or you exceed it again.", ""), limited, ""},
		"anthropic overloaded":  {anthropic, 529, problem("Overloaded", ""), limited, ""},
		"anthropic in a 200":    {anthropic, 200, `{"type":"error","error":{"type":"overloaded_error","message":"Later"}}`, limited, "200 with an error: Later"},
		"anthropic credit":      {anthropic, 400, problem("Your credit balance is too low.", ""), permanent, ""},
		"anthropic image":       {anthropic, 400, problem("messages.0.content.0.image.source: image exceeds 5 MB maximum", ""), rejected, ""},
		"ollama context":        {openAI, 500, `{"error":"the input length exceeds the context length"}`, tooLong, "500: the input length exceeds the context length"},
		"ollama image":          {openAI, 500, problem("this model is missing data required for image input", ""), rejected, ""},
		"ollama busy":           {openAI, 503, problem("server busy, please try again", ""), limited, ""},
		"ollama model":          {openAI, 404, problem(`model "vision" not found`, ""), permanent, ""},
		"ollama crash":          {openAI, 500, problem("the runner of llama3.2-vision has stopped", ""), retried, ""},
		"vllm context":          {openAI, 400, `{"object":"error","message":"The prompt is longer than the maximum model length of 4096.","code":400}`, tooLong, "400: The prompt is longer than the maximum model length of 4096."},
		"vllm both":             {openAI, 400, problem("'max_tokens' is too large: 1000. This model's maximum context length is 4096 tokens and your request has 3500 input tokens", ""), tooLong, ""},
		"vllm limit alone":      {openAI, 400, problem("'max_tokens' is too large: 1000. This model's maximum context length is 512 tokens and your request has 9 input tokens", ""), permanent, ""},
		"vllm roles":            {openAI, 400, `{"detail":"Conversation roles must alternate"}`, rejected, "400: Conversation roles must alternate"},
		"llama.cpp context":     {openAI, 400, `{"error":{"code":400,"message":"request (630 tokens) exceeds the available context size (512 tokens)","type":"exceed_context_size_error"}}`, tooLong, ""},
		"llama.cpp image":       {openAI, 500, problem("image input is not supported", ""), rejected, ""},
		"llama.cpp template":    {openAI, 500, problem("Jinja Exception: System role not supported", ""), rejected, ""},
		"llama.cpp loading":     {openAI, 503, problem("Loading model", ""), retried, ""},
		"openrouter image":      {openAI, 404, `{"error":{"code":404,"message":"No endpoints found that support image input"}}`, rejected, ""},
		"openrouter moderation": {openAI, 403, `{"error":{"code":403,"message":"Your input was flagged"}}`, rejected, ""},
		"openrouter credit":     {openAI, 402, `{"error":{"code":402,"message":"Add more, or lower max_tokens."}}`, permanent, ""},
		"openrouter passes on":  {openAI, 400, `{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"message\":\"prompt is too long\"}}"}}}`, tooLong, "error: prompt is too long"},
		"openrouter 200, 429":   {openAI, 200, `{"error":{"code":429,"message":"Later"}}`, limited, "Later"},
		"openrouter 200, 401":   {openAI, 200, `{"error":{"code":"401","message":"Who?"}}`, permanent, "API_KEY): Who?"},
		"openrouter in choice":  {openAI, 200, `{"choices":[{"message":{"content":"Your total is 1"},"error":{"code":502,"message":"Lost"}}]}`, retried, "Lost"},
		"openrouter echo":       {openAI, 502, `{"error":{"message":"Lost","metadata":{"input":"an image of a context window"}}}`, retried, "502: Lost"},
		"mistral context":       {openAI, 400, `{"object":"error","message":"Prompt contains 40000 tokens, too large for model with 32768 maximum context length"}`, tooLong, ""},
		"mistral model":         {openAI, 400, `{"object":"error","message":"Invalid model: m","type":"invalid_model"}`, permanent, "MODEL_NAME): Invalid model: m"},
		"mistral validation":    {openAI, 422, `{"message":{"detail":[{"loc":["body","messages",0],"msg":"Field required","input":"my api key"}]}}`, rejected, "422: body.messages.0: Field required"},
		"gemini context":        {openAI, 400, `[` + problem("The input token count (34000) exceeds the maximum number of tokens allowed (32768).", "") + `]`, tooLong, "(32768)."},
		"gemini key":            {openAI, 400, `[{"error":{"code":400,"message":"API key not valid.","status":"INVALID_ARGUMENT"}}]`, permanent, "API_KEY): API key not valid."},
		"gemini quota":          {openAI, 429, `[{"error":{"code":429,"message":"You exceeded your current quota, check your billing details."}}]`, limited, ""},
		"gemini overloaded":     {openAI, 503, `[{"error":{"code":503,"message":"The model is overloaded."}}]`, limited, ""},
		"gemini in a 200":       {openAI, 200, `[{"error":{"status":"RESOURCE_EXHAUSTED","message":"Later"}}]`, limited, ""},
		"proxy page":            {openAI, 502, `<html><p class="image">Bad gateway`, retried, "Bad gateway"},
		"proxy body limit":      {openAI, 413, `<html>`, tooLong, ""},
		"proxy conflict":        {openAI, 409, ``, retried, ""},
		"agent 400":             {agent, 400, `{"error":"no such image"}`, permanent, "400: no such image"},
		"agent 500":             {agent, 500, `could not resize the image`, retried, ""},
		"agent 413":             {agent, 413, ``, tooLong, ""},
		"agent passes on":       {agent, 500, `{"detail":"prompt is too long"}`, tooLong, ""},
		"agent 429":             {agent, 429, ``, limited, ""},
	} {
		got, err := c.kind.answer(t, c.status, c.body)
		if classOf(got, err) != c.class || !strings.HasSuffix(err.Error(), c.ends) || got.Text != "" {
			t.Errorf("%s: got %s, %q and %v; want %s", name, classOf(got, err), got.Text, err, c.class)
		}
	}
}

func TestGeminiSaysHowLongToWait(t *testing.T) {
	_, err := kind(openAI).answer(t, 429, `[{"error":{"code":429,"message":"Later","details":[{"violations":[]},{"retryDelay":"37.5s"}]}}]`)
	if !reflect.DeepEqual(err, responder.RetryAfter(errors.Unwrap(err), 37500*time.Millisecond)) {
		t.Errorf("got %#v", err)
	}
}

func TestATurnOverMaxPayloadIsTooLong(t *testing.T) {
	conn := testkit.Connect(t, testkit.Server(t)).Conn()
	turn := responder.Turn{Pending: []responder.Message{{Text: strings.Repeat("a", int(conn.MaxPayload()))}}}
	model := models.NATSAgent{Conn: conn, Namespace: names.Namespace("test")}
	if got := classOf(model.Answer(t.Context(), turn)); got != tooLong {
		t.Errorf("got %s", got)
	}
}

func TestTheLimitIsSentInTheFieldThatWorks(t *testing.T) {
	const old, current = "max_tokens", "max_completion_tokens"
	refusals := map[string]string{
		old:     problem("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", "unsupported_parameter"),
		current: `{"message":{"detail":[{"loc":["body","max_completion_tokens"],"msg":"Extra inputs are not permitted"}]}}`,
	}
	var refused, sent []string
	model := kind(openAI).behind(func(request string) (int, string) {
		for field, body := range refusals {
			if strings.Contains(request, `"`+field+`":1000`) {
				sent = append(sent, field)
				if slices.Contains(refused, field) {
					return 400, body
				}
			}
		}
		return 200, says("45", "stop")
	})
	// The steps share one model, as if a proxy were pointed at one provider after another.
	for _, step := range []struct {
		name          string
		refused, sent []string
		class         class
	}{
		{"ollama", nil, []string{old}, whole},
		{"openai", []string{old}, []string{old, current}, whole},
		{"azure", []string{old}, []string{current}, whole},
		{"mistral", []string{current}, []string{current, old}, whole},
		{"neither", []string{old, current}, []string{old, current}, permanent},
		{"ollama again", nil, []string{old}, whole},
	} {
		refused, sent = step.refused, nil
		if got := classOf(model.Answer(t.Context(), hello)); got != step.class || !slices.Equal(sent, step.sent) {
			t.Errorf("%s: got %s after sending %v", step.name, got, sent)
		}
	}
}
