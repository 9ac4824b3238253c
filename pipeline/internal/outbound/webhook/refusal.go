package webhook

import (
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/turngate/turngate/pipeline/internal/outbound"
	"github.com/turngate/turngate/responder"
)

// With these headers a receiver says more about a reply that it has not taken.
const partsHeader, resultHeader = "Turngate-Parts", "Turngate-Result"

// refusal returns the error for an answer that is no 2xx. Only a 410 ends the retries.
func refusal(res *http.Response) error {
	return withHint(fmt.Errorf("the webhook answered %d", res.StatusCode), res, res.StatusCode == http.StatusGone)
}

// replyRefusal is [refusal] for a reply, whose receiver may also ask for parts, or say that the result is unknown.
func replyRefusal(res *http.Response) error {
	if values := res.Header.Values(partsHeader); len(values) > 0 && res.StatusCode == http.StatusRequestEntityTooLarge {
		return partsOf(strings.Join(values, ", "))
	}
	switch result := res.Header.Get(resultHeader); {
	case result == "":
		return refusal(res)
	case strings.EqualFold(result, "unknown"):
		return withHint(fmt.Errorf("%w from the webhook, which answered %d and does not know the result", responder.ErrUnconfirmed, res.StatusCode), res, true)
	default:
		return fmt.Errorf(`%w, with %s: %.40q, whose only value is "unknown"`, refusal(res), resultHeader, result)
	}
}

func withHint(err error, res *http.Response, final bool) error {
	hint := &responder.RetryHint{Err: err, Never: final}
	if res.StatusCode != http.StatusGone {
		hint.Wait = outbound.RetryAfter(res.Header, time.Now())
	}
	return hint
}

// partsOf reads a request for parts, which has the syntax of a media type.
func partsOf(header string) error {
	format, parameters, syntaxErr := mime.ParseMediaType(header)
	size, sizeErr := strconv.Atoi(parameters["size"])
	if syntaxErr != nil || sizeErr != nil || len(parameters) != 1 || format != "plain" && format != "markdown" {
		return responder.Permanent(fmt.Errorf(`the webhook answered 413 with %s: %.60q; write it as "plain; size=1600" or "markdown; size=1600"`, partsHeader, header))
	}
	return &responder.PartsError{Size: size, Markdown: format == "markdown"}
}
