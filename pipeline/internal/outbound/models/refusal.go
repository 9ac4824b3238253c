package models

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/turngate/turngate/internal/journal"
	"github.com/turngate/turngate/pipeline/internal/outbound"
	"github.com/turngate/turngate/responder"
)

// statusOverloaded is Anthropic's status for too many calls from all its users.
const statusOverloaded = 529

// The wordings of errors, in lower case.
var (
	noCredit = regexp.MustCompile(`insufficient_quota|billing[ _](error|hard[ _]limit|not_active)|credit[ _]balance|insufficient[ _](credit|balance|funds)|` +
		`spend(ing)?[ _](limit|cap)|reached your specified [a-z ]{0,20}usage limit|blocked_api_access|arrearage|` +
		`budget[ _](has been )?exceeded|exceeded ?budget|key limit exceeded`)
	busy = regexp.MustCompile(`overloaded|\bbusy\b|high demand`)
	// overflow leaves out "too many tokens" and its like, which rate limits say too.
	overflow = regexp.MustCompile(`context[ _](length|window|size|limit)|maximum (model|prompt|input) length|max_model_len|request[ _]too[ _]large`)
	// longInput is the looser wordings, which count only if the status is not 429.
	longInput = regexp.MustCompile(`(prompt|input|messages?|request|conversation)\b(.{0,40}\b(is|was|are))? too (long|large)|string_above_max_length|too many (input )?tokens|` +
		`(prompt|input) (token|length).{0,40}exceed|exceed.{0,20}token limit|reduce the length|inputs. tokens|exceeds? the context|context overflow`)
	contextLength = regexp.MustCompile(`maximum context length is (\d+)`)
	tokenLimit    = regexp.MustCompile(`max_?(completion_|output_?)?tokens`)
	namesPrompt   = regexp.MustCompile(`prompt|input\b.{0,10}(token|length)|messages|context_length_exceeded`)
	unsupported   = regexp.MustCompile(`unsupported|not supported|unknown|unrecognized|not permitted|not allowed|deprecated|instead`)
	streaming     = regexp.MustCompile(`(^|[^a-z])stream`)
	wrongKey      = regexp.MustCompile(`api[ _-]?key`)
	wrongModel    = regexp.MustCompile(`(invalid|unknown|no such|not a valid)[ _]model|model_not_found|model name format|model\S* (\S+ )?(is )?(not found|does not exist)`)
	// badContent takes no word that is part of a name, such as that of the model llama3.2-vision.
	badContent = regexp.MustCompile(`(^|[^a-z0-9/-])(images?|pdfs?|vision|multi-?modal|template)($|[^a-z0-9/-])|jinja|must alternate|` +
		`content[ _](filter|policy|management)|moderation|flagged|` + unknownPart.String())
)

// refusal is an endpoint's no to a request.
type refusal struct {
	complaint
	status   int
	embedded bool     // It came inside a 200.
	params   []string // the names of the [Params] that were added to the request
}

func refusalOf(status int, header http.Header, body []byte) *refusal {
	r := &refusal{complaint: complaintIn(body), status: status}
	r.wait = max(r.wait, outbound.RetryAfter(header, time.Now()))
	return r
}

// remedy is what a turn should do about a refusal. The zero value means to try again.
type remedy struct {
	cause     journal.Cause
	permanent bool
	check     string // the settings that may be wrong
}

const (
	keySetting    = "TURNGATE_MODEL_API_KEY"
	modelSettings = "TURNGATE_MODEL_URL and TURNGATE_MODEL_NAME"
	paramsSetting = "TURNGATE_MODEL_PARAMS"
	limitSetting  = "TURNGATE_MODEL_MAX_TOKENS"
)

// ofAgent judges an agent's refusal. None is Rejected: an agent's 400 is its own
// decision, and a shorter prompt would only run its tools again.
func (r *refusal) ofAgent() remedy {
	switch {
	case r.says(noCredit), r.status == http.StatusPaymentRequired:
		return remedy{permanent: true}
	case r.tooLong():
		return remedy{cause: journal.TooLong}
	case r.limited():
		return remedy{cause: journal.Limited}
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden:
		return remedy{permanent: true, check: keySetting}
	case r.status == http.StatusNotFound, r.status/100 == 3:
		return remedy{permanent: true, check: modelSettings}
	}
	return remedy{permanent: !passing(r.status)}
}

// ofModel judges the refusal of a chat model that was asked for at most maxTokens.
// A wrong setting is ruled out before the prompt is blamed, since no prompt could mend it.
func (r *refusal) ofModel(maxTokens int) remedy {
	general := r.ofAgent()
	switch {
	case r.says(noCredit), r.status == http.StatusPaymentRequired, r.status == http.StatusUnauthorized:
		return general
	case r.invalid() && r.onlyOfLimit(maxTokens):
		return remedy{permanent: true, check: limitSetting}
	case general.cause != "":
		return general
	case r.invalid() && r.says(wrongKey):
		return remedy{permanent: true, check: keySetting}
	case !passing(r.status) && r.says(wrongModel):
		return remedy{permanent: true, check: modelSettings}
	case r.invalid() && !r.says(badContent) && r.ofParams():
		return remedy{permanent: true, check: paramsSetting}
	case r.invalid(), r.says(badContent):
		return remedy{cause: journal.Rejected}
	}
	return general
}

// says ignores a proxy's HTML page, whose markup may hold any word, and a gateway's error, which is never about the request.
func (r *refusal) says(wording *regexp.Regexp) bool {
	return r.status <= http.StatusNotImplemented && !strings.HasPrefix(trimLeft(r.message()), "<") && wording.MatchString(r.wording())
}

func (r *refusal) invalid() bool {
	return r.status == http.StatusBadRequest || r.status == http.StatusUnsupportedMediaType || r.status == http.StatusUnprocessableEntity
}

func (r *refusal) tooLong() bool {
	return r.status == http.StatusRequestEntityTooLarge || r.says(overflow) || !r.limited() && r.says(longInput)
}

func (r *refusal) limited() bool {
	return r.status == http.StatusTooManyRequests || r.status == statusOverloaded || r.status == http.StatusServiceUnavailable && busy.MatchString(r.wording())
}

// onlyOfLimit reports whether the limit on the answer is at fault, however short the prompt.
func (r *refusal) onlyOfLimit(maxTokens int) bool {
	if match := contextLength.FindStringSubmatch(r.wording()); match != nil {
		length, err := strconv.Atoi(match[1])
		return err == nil && maxTokens >= length
	}
	return r.says(tokenLimit) && !r.says(namesPrompt)
}

// ofField reports whether the endpoint does not take a field of the request.
func (r *refusal) ofField(name string) bool {
	return r != nil && r.status != http.StatusTooManyRequests && strings.Contains(r.wording(), name) && r.says(unsupported)
}

// ofStream reports whether the endpoint will not stream, or not as it was asked to.
func (r *refusal) ofStream() bool {
	return r != nil && r.says(streaming) && (!passing(r.status) || r.status == http.StatusInternalServerError && r.says(unsupported))
}

// unexplained reports whether a request is called invalid for no reason that is known. Some endpoints refuse a stream that way.
func (r *refusal) unexplained(maxTokens int) bool {
	return r != nil && r.ofModel(maxTokens).cause == journal.Rejected && !r.says(badContent)
}

func passing(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented:
		return false
	}
	return status >= http.StatusInternalServerError
}

// asError marks the refusal for the worker. It hides the key, which some providers quote.
func (r *refusal) asError(next remedy, key string) error {
	status, message := strconv.Itoa(r.status), r.message()
	if r.embedded {
		status = "200 with an error"
	}
	if next.check != "" {
		status += " (check " + next.check + ")"
	}
	if key != "" {
		message = strings.ReplaceAll(message, key, "[key]")
	}
	err := fmt.Errorf("the model answered %s: %s", status, message)
	switch {
	case next.permanent:
		return responder.Permanent(err)
	case next.cause == journal.TooLong, next.cause == journal.Rejected:
		return &journal.CallError{Cause: next.cause, Err: err, MayPass: r.status >= http.StatusInternalServerError} // The next prompt is another one, so it need not wait.
	case next.cause == journal.Limited:
		err = &journal.CallError{Cause: next.cause, Err: err}
	}
	return responder.RetryAfter(err, r.wait)
}
