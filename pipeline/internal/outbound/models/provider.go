package models

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	quickjson "github.com/goccy/go-json"

	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/pipeline/internal/outbound"
	"github.com/turngate/turngate/responder"
)

// Provider is a model or an agent behind HTTP.
type Provider struct {
	Client    *http.Client
	URL       *url.URL
	Name      string
	Key       string // a local server needs none
	MaxTokens int    // 0 leaves it to the model
	TextOnly  bool
	Params    Params
}

// response is an endpoint's whole answer to one request.
type response struct {
	status int
	header http.Header
	body   []byte
	params []string // the names of the [Params] that were added to the request
}

// reader reads the body of a success, and returns what is left to decode.
type reader func(header http.Header, body io.Reader) ([]byte, error)

// requestBody is what is posted to a model.
type requestBody interface {
	openAIRequest | forwardedRequest | anthropicRequest | agentRequest
}

// encode gives what encoding/json would. A history is mostly long texts, which this library escapes five times as fast.
func encode[Request requestBody](request Request) ([]byte, error) { return quickjson.Marshal(request) }

func post[Request requestBody](ctx context.Context, p Provider, to *url.URL, header http.Header, request Request, read reader) (response, error) {
	body, err := encode(request)
	if err != nil {
		return response{}, err
	}
	body, added := p.Params.addTo(body)
	res, err := p.send(ctx, to, header, body, read)
	res.params = added
	return res, err
}

// lingerFor is how long the end of a response is waited for after its last event, so that its connection can be used again.
const lingerFor = 20 * time.Millisecond

// send returns an error only if no response could be read.
func (p Provider) send(ctx context.Context, to *url.URL, header http.Header, body []byte, read reader) (response, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	res, err := outbound.Post(ctx, p.Client, to.String(), header, body)
	if err != nil {
		return response{}, fmt.Errorf("call the model: %w", err)
	}
	defer res.Body.Close()
	if res.StatusCode/100 != 2 {
		body, _ = io.ReadAll(io.LimitReader(res.Body, limits.ModelResponse)) // The status says enough.
	} else if body, err = read(res.Header, res.Body); err != nil {
		return response{}, err
	}
	defer time.AfterFunc(lingerFor, cancel).Stop()
	_, _ = io.Copy(io.Discard, res.Body)
	return response{status: res.StatusCode, header: res.Header, body: withoutBOM(body)}, nil
}

func readWhole(_ http.Header, body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, limits.ModelResponse+1))
	switch {
	case err != nil:
		return nil, readError(err)
	case len(data) > limits.ModelResponse:
		return nil, errTooLarge
	}
	return data, nil
}

// refusal returns a chat model's error, which may be inside a 200, or nil.
func (r response) refusal() *refusal {
	if r.status/100 != 2 {
		refused := refusalOf(r.status, r.header, r.body)
		refused.params = r.params
		return refused
	}
	embedded := embeddedError(r.body)
	if embedded == nil {
		return nil
	}
	refused := refusalOf(r.status, r.header, embedded)
	refused.status = refused.impliedStatus()
	refused.embedded = true
	return refused
}

func (p Provider) bearer() http.Header {
	header := http.Header{}
	if p.Key != "" {
		header.Set("Authorization", "Bearer "+p.Key)
	}
	return header
}

// envelope is the fields that a chat model's answer has around its text.
var envelope = []string{"id", "object", "type", "role", "model", "created", "usage", "stop_reason", "stop_sequence", "system_fingerprint"}

// decode takes what is not JSON for a passing fault, such as a proxy's page or a cut line. JSON of another shape would only come again.
func decode[Body openAIResponse | anthropicResponse | anthropicEvent | transcription](data []byte) (body Body, _ error) {
	err := json.Unmarshal(data, &body)
	if err == nil {
		return body, nil
	}
	if !json.Valid(data) {
		return body, fmt.Errorf("the model's answer is not the JSON that was expected: it is %s", outline(data))
	}
	return body, responder.Permanent(fmt.Errorf("the model's answer is not the JSON that was expected: %w", jsontext.Describe(err)))
}

// decodeWhole reads a chat model's whole answer, which has its text under field. It refuses the answer of another API.
// One that has nothing, or only its envelope, is a fault of the model that may pass.
func decodeWhole[Body openAIResponse | anthropicResponse](data []byte, field string) (Body, error) {
	body, err := decode[Body](data)
	if err != nil || hasField(data, field) {
		return body, err
	}
	for name := range jsontext.Members(data) {
		if !slices.Contains(envelope, name) {
			return body, responder.Permanent(fmt.Errorf("the model's answer has no %q: it is %s; check TURNGATE_MODEL_KIND and TURNGATE_MODEL_URL", field, outline(data)))
		}
	}
	return body, nil
}

func withoutBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\uFEFF")) }
