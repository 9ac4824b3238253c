package models

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// complaintDepth bounds the reading of nested errors. Each gateway adds a level or two.
const complaintDepth = 8

// complaint is what an error body says, whatever its shape.
type complaint struct {
	messages []string
	codes    []string // its codes, types and statuses, and the parameter that it names
	wait     time.Duration
}

// errorFields are the fields in which providers describe an error. The others
// are not read, since they may echo the prompt, whose words must decide nothing.
type errorFields struct {
	Error, Message, Detail, Details json.RawMessage
	Code, Type, Status, Param       json.RawMessage
	ErrorCode                       json.RawMessage `json:"error_code"`
	// Loc and Msg are a failed validation, as Mistral reports one.
	Loc []json.RawMessage
	Msg string
	// Metadata holds the error that OpenRouter got from its own provider.
	Metadata struct{ Raw json.RawMessage }
	// RetryDelay is Gemini's Retry-After.
	RetryDelay string
}

// complaintIn takes a body that has no message in a known place for the message itself.
func complaintIn(body []byte) complaint {
	var c complaint
	c.read(body, complaintDepth)
	if len(c.messages) == 0 && len(body) > 0 {
		c.messages = []string{string(body)}
	}
	return c
}

func (c *complaint) read(value json.RawMessage, depth int) {
	if len(value) == 0 || depth == 0 {
		return
	}
	var text string
	var list []json.RawMessage
	switch {
	case json.Unmarshal(value, &text) == nil:
		c.readText(text, depth)
	case json.Unmarshal(value, &list) == nil:
		for _, item := range list {
			c.read(item, depth-1)
		}
	default:
		c.readObject(value, depth)
	}
}

// readText looks inside a message that is JSON, which is how gateways pass an error on.
func (c *complaint) readText(text string, depth int) {
	known := len(c.messages)
	c.read(json.RawMessage(text), depth-1)
	if len(c.messages) == known && text != "" {
		c.messages = append(c.messages, text)
	}
}

func (c *complaint) readObject(value json.RawMessage, depth int) {
	var fields errorFields
	_ = json.Unmarshal(value, &fields) // A field of another type is skipped, and the rest are read.
	c.codes = append(c.codes, words(fields.Code, fields.Status, fields.Type, fields.ErrorCode, fields.Param)...)
	if wait, err := time.ParseDuration(fields.RetryDelay); err == nil {
		c.wait = max(c.wait, wait)
	}
	if fields.Msg != "" {
		c.messages = append(c.messages, strings.TrimPrefix(strings.Join(words(fields.Loc...), ".")+": "+fields.Msg, ": "))
	}
	for _, inner := range []json.RawMessage{fields.Error, fields.Message, fields.Detail, fields.Details, fields.Metadata.Raw} {
		c.read(inner, depth-1)
	}
}

// words returns JSON strings and numbers as text.
func words(values ...json.RawMessage) (found []string) {
	for _, value := range values {
		if word := strings.Trim(string(value), `"`); word != "" && word != "null" {
			found = append(found, word)
		}
	}
	return found
}

func (c complaint) message() string { return strings.Join(c.messages, ": ") }

// wording is the message and the codes in lower case, to be matched.
func (c complaint) wording() string {
	return strings.ToLower(strings.Join(slices.Concat(c.messages, c.codes), "\n"))
}

// namedStatuses are the statuses that go with the names of errors.
var namedStatuses = []struct {
	status int
	name   *regexp.Regexp
}{
	{http.StatusTooManyRequests, regexp.MustCompile(`rate.?limit|resource_exhausted|too many requests`)},
	{statusOverloaded, busy},
	{http.StatusUnauthorized, regexp.MustCompile(`authentication_error|unauthenticated|invalid_api_key`)},
	{http.StatusForbidden, regexp.MustCompile(`permission_(error|denied)`)},
	{http.StatusNotFound, regexp.MustCompile(`not_found`)},
	{http.StatusBadRequest, regexp.MustCompile(`invalid_(request|argument)|badrequest`)},
}

// impliedStatus returns the status that an error inside a 200 stands for. An error
// that names none is taken for one that may pass.
func (c complaint) impliedStatus() int {
	for _, code := range c.codes {
		if status, _ := strconv.Atoi(code); status >= 400 && status < 600 {
			return status
		}
	}
	wording := c.wording()
	for _, named := range namedStatuses {
		if named.name.MatchString(wording) {
			return named.status
		}
	}
	return http.StatusBadGateway
}

// embeddedError returns the error that the body of a 200 holds, or nil. A gateway
// that has sent its headers before the model fails has no other way to say so.
func embeddedError(body []byte) json.RawMessage {
	if !bytes.Contains(body, []byte(`rror"`)) { // This saves decoding most answers twice.
		return nil
	}
	var response struct {
		Object  string
		Error   json.RawMessage
		Choices []struct{ Error json.RawMessage }
	}
	var list []struct{ Error json.RawMessage }
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		response.Error = list[0].Error
	}
	_ = json.Unmarshal(body, &response) // What is no JSON is reported when the answer is decoded.
	switch {
	case response.Object == "error":
		return body
	case isSet(response.Error):
		return response.Error
	case len(response.Choices) > 0 && isSet(response.Choices[0].Error):
		return response.Choices[0].Error
	}
	return nil
}

func isSet(value json.RawMessage) bool {
	return !slices.Contains([]string{"null", "false", `""`, "{}", "[]"}, cmp.Or(string(value), "null"))
}
