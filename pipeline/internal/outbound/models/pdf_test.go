package models_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/responder"
)

const okFromEither = `{"choices":[{"message":{"content":"ok"}}],"content":"ok"}`

var burstWithPDF = []responder.Message{
	{Role: responder.User, Attachments: []responder.Attachment{{ID: "1-0", Type: "application/pdf", Data: []byte("%PDF-1.4 ")}}},
	{Role: responder.User, Text: "sum it up"},
}

func TestABurstWithAPDFReadsTheSameInTheHistory(t *testing.T) {
	for name, k := range map[string]kind{"openai": openAI, "anthropic": anthropic} {
		var requests []string
		model := k.behind(func(request string) (int, string) {
			requests = append(requests, request)
			return http.StatusOK, okFromEither
		})
		history := slices.Concat(burstWithPDF, []responder.Message{{Role: responder.Assistant, Text: "ok"}})
		for _, turn := range []responder.Turn{{Pending: burstWithPDF}, {History: history, Pending: hello.Pending}} {
			_, err := model.Answer(t.Context(), turn)
			testkit.OK(t, err)
		}
		if prefix, _, _ := strings.Cut(requests[0], "sum it up"); !strings.HasPrefix(requests[1], prefix) {
			t.Errorf("%s: %s does not begin %s", name, requests[0], requests[1])
		}
	}
}

func TestAPDFThatIsRefusedWithAnyStatusFailsNoTurn(t *testing.T) {
	for _, status := range []int{http.StatusPaymentRequired, http.StatusForbidden, http.StatusNotFound} {
		model := kind(openAI).behind(func(request string) (int, string) {
			if strings.Contains(request, "file_data") {
				return status, `{"error":{"message":"not with files"}}`
			}
			return http.StatusOK, okFromEither
		})
		if answer, err := model.Answer(t.Context(), responder.Turn{Pending: burstWithPDF}); err != nil || answer.Text != "ok" {
			t.Errorf("after a %d: got %+v, %v", status, answer, err)
		}
	}
}
