package models

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/responder"
)

func TestARequestIsEncodedAsTheStandardLibraryWould(t *testing.T) {
	pieces := []string{"plain words of some length ", `"`, `\`, "\n", "\x00", "\x7f", "<&>", "é", "日本語", "😀", "\u2028", "\xff", "\xe2\x82", "\xed\xa0\x80"}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var built strings.Builder
		for range rng.IntN(40) {
			built.WriteString(pieces[rng.IntN(len(pieces))])
		}
		text := built.String()
		raw, _ := json.MarshalIndent(map[string]any{"text": text, "list": []int{1}}, "", " ")
		picture := responder.Part{Image: &responder.Attachment{Type: "image/png", Data: []byte(text)}}
		lines := []responder.Message{{Text: text, Memory: raw, Written: time.Unix(1, 2), Attachments: []responder.Attachment{*picture.Image}}, {}}
		refusal := &agentRefusal{Detail: text, Refusal: &gate.Refusal{Path: text}, Refusals: gate.Refusals{{Path: text}}}

		checkEncoding(t, openAIRequest{Messages: []chatMessage{{Content: &text}, {Content: []openAIPart{openAIPartOf(picture), {Text: text}}}}})
		checkEncoding(t, anthropicRequest{System: text, sampling: sampling{Temperature: new(0.25)}, Messages: []chatMessage{{Content: []anthropicBlock{anthropicBlockOf(picture)}}}})
		checkEncoding(t, forwardedRequest{"messages": raw, "tools": nil})
		checkEncoding(t, agentRequest{History: lines, State: raw, Refusal: refusal, Previous: &agentPrevious{Previous: &responder.Previous{Messages: lines, Refusal: refusal.Refusals}}})
		checkEncoding(t, agentRequest{Refusal: &agentRefusal{}, Previous: &agentPrevious{Refusal: refusal}})
	}
}

func checkEncoding[Request requestBody](t *testing.T, request Request) {
	t.Helper()
	ours, err := encode(request)
	standard, _ := json.Marshal(request)
	var got, want any
	_ = json.Unmarshal(standard, &want)
	if err != nil || json.Unmarshal(ours, &got) != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %s (%v), want %s", ours, err, standard)
	}
}
