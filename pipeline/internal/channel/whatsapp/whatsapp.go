// Package whatsapp is the channel for the WhatsApp Cloud API.
package whatsapp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/turngate/turngate/internal/kit/secret"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

// digits is the form of a phone number, and of every id that goes into a path.
var digits = regexp.MustCompile(`^[0-9]+$`)

type whatsapp struct {
	api                 channel.API
	secret, verifyToken string
}

// New returns a channel whose webhook is signed with the app's secret.
func New(api channel.API, secret, verifyToken string) channel.Channel {
	return whatsapp{api, secret, verifyToken}
}

func (w whatsapp) Receive(r *http.Request, body []byte) (channel.Batch, error) {
	if query := r.URL.Query(); r.Method == http.MethodGet {
		if query.Get("hub.mode") != "subscribe" || !secret.Same(query.Get("hub.verify_token"), w.verifyToken) {
			return channel.Batch{}, channel.ErrForged
		}
		return channel.Batch{Answer: query.Get("hub.challenge")}, nil
	}
	if !secret.Same(r.Header.Get("X-Hub-Signature-256"), "sha256="+secret.Sign(w.secret, "", body)) {
		return channel.Batch{}, channel.ErrForged
	}
	return channel.Batch{Events: read(body)}, nil
}

type request struct {
	Product   string            `json:"messaging_product"`
	To        string            `json:"to,omitempty"`
	Recipient string            `json:"recipient,omitempty"` // for a person who hides their number
	Type      string            `json:"type,omitempty"`
	Text      map[string]string `json:"text,omitempty"`
	Status    string            `json:"status,omitempty"`
	Message   string            `json:"message_id,omitempty"`
	Typing    map[string]string `json:"typing_indicator,omitempty"`

	Interactive *interactive `json:"interactive,omitempty"`
	Template    *template    `json:"template,omitempty"`
	Image       *attached    `json:"image,omitempty"`
	Video       *attached    `json:"video,omitempty"`
	Audio       *attached    `json:"audio,omitempty"`
	Document    *attached    `json:"document,omitempty"`
}

// Typing shows the sign, and marks the message as read.
func (w whatsapp) Typing(ctx context.Context, to channel.Address, message string) error {
	_, err := w.post(ctx, to, request{Status: "read", Message: message, Typing: map[string]string{"type": "text"}})
	return err
}

func (w whatsapp) post(ctx context.Context, to channel.Address, r request) (answer, error) {
	if !hasNumber(to) {
		return answer{}, noNumber()
	}
	r.Product = "whatsapp"
	return answerOf(channel.Post(ctx, w.api, w.api.URL.JoinPath(to.Account, "messages"), r))
}

// hasNumber reports whether an address has a business's number, and nothing after it.
func hasNumber(to channel.Address) bool { return digits.MatchString(to.Account) && to.Thread == "" }

func noNumber() error {
	return &channel.Refusal{Reason: "the conversation's id is not whatsapp:<person>:<phone number id>", Permanent: true}
}

// Download looks up a file's URL, which lasts five minutes, and fetches it.
func (w whatsapp) Download(ctx context.Context, file string) (io.ReadCloser, error) {
	if !digits.MatchString(file) {
		return nil, &channel.Refusal{Reason: "the id is not that of a file", Permanent: true}
	}
	found, err := answerOf(w.api.Get(ctx, w.api.URL.JoinPath(file)))
	if err != nil {
		return nil, err
	}
	return w.api.Fetch(ctx, found.URL, "fbsbx.com")
}

type answer struct {
	ID, URL  string
	Messages []struct{ ID string }
	Error    *apiError
}

type apiError struct {
	Code           int
	Message, Title string
	Transient      bool                     `json:"is_transient"`
	Data           struct{ Details string } `json:"error_data"`
}

const codePairRate = 131056

// transientCodes are rate limits and outages, which also have status 400. The limits for spam and for quality
// are left out, since they outlast the retries.
var transientCodes = []int{1, 2, 4, 17, 32, 341, 613, 80007, 130429, 131000, 131016, codePairRate, 131057, 133004, 2494100}

var causes = map[int]channel.Cause{131047: channel.WindowClosed, 131052: channel.BadFile, 131053: channel.BadFile}

var fixes = map[int]string{
	190:    "the token is revoked or has expired; set a new TURNGATE_WHATSAPP_TOKEN",
	131047: "the 24-hour window has closed; name a template, which alone reaches this person until they write again",
	132001: "no approved template has that name and language; check both in WhatsApp Manager",
}

func (e apiError) String() string {
	return fmt.Sprintf("error %d: %s", e.Code, cmp.Or(fixes[e.Code], e.Data.Details, e.Message, e.Title))
}

func answerOf(res channel.Response, err error) (a answer, _ error) {
	switch {
	case err != nil:
		return a, err
	case json.Unmarshal(res.Body, &a) != nil || a.Error == nil && res.Status != http.StatusOK:
		return a, res.Unreadable()
	case a.Error == nil:
		return a, nil
	}
	refusal := res.Refusal(a.Error.String())
	refusal.Permanent = refusal.Permanent && !a.Error.Transient && !slices.Contains(transientCodes, a.Error.Code)
	refusal.Cause = causes[a.Error.Code]
	if a.Error.Code == codePairRate {
		refusal.Wait = max(refusal.Wait, 6*time.Second) // A pair of numbers gets one message in that time.
	}
	return a, refusal
}
