package models_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline/internal/outbound/models"
	"github.com/turngate/turngate/responder"
)

const okFromAnthropic = `{"content":[{"type":"text","text":"ok"}],"stop_reason":"end_turn"}`

var longSystem = strings.Repeat("Be kind to the guests. ", 200)

func secondTurn(system string, cacheable bool) responder.Turn {
	return responder.Turn{
		ID: "turn", System: system, Cacheable: cacheable,
		History: []responder.Message{{Role: responder.User, Text: "first"}, {Role: responder.Assistant, Text: "reply"}},
		Pending: []responder.Message{{Role: responder.User, Text: "second"}},
	}
}

// marksIn returns the first word of each block that a request asks to have cached.
func marksIn(request string) string {
	var body struct {
		System   json.RawMessage
		Messages []struct{ Content json.RawMessage }
	}
	_ = json.Unmarshal([]byte(request), &body)
	contents := []json.RawMessage{body.System}
	for _, m := range body.Messages {
		contents = append(contents, m.Content)
	}
	var words []string
	for _, content := range contents {
		var blocks []struct {
			Text         string
			CacheControl struct{ Type string } `json:"cache_control"`
		}
		_ = json.Unmarshal(content, &blocks) // A string has no marks.
		for _, block := range blocks {
			if block.CacheControl.Type == "ephemeral" {
				words = append(words, strings.Fields(block.Text)[0])
			}
		}
	}
	return strings.Join(words, " ")
}

func TestAnthropicCachesOnlyWhatIsLikelyToBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got string
		model := kind(anthropic).behind(func(request string) (int, string) {
			got = marksIn(request)
			return http.StatusOK, okFromAnthropic
		})
		old, slow, next := secondTurn(longSystem, true), secondTurn(longSystem, false), secondTurn(longSystem, false)
		old.Pending[0].Age = time.Hour
		long := secondTurn(longSystem, true)
		long.Pending[0].Text = strings.Repeat("a", limits.HistoryLineText+1)
		slow.ID, next.ID = "slow", "next"
		for _, c := range []struct {
			name  string
			after time.Duration
			turn  responder.Turn
			want  string
		}{
			{"a turn that follows closely", 0, secondTurn(longSystem, true), "Be reply second"},
			{"a short prompt", 0, secondTurn("Be kind.", true), ""},
			{"a message that tells its age", 0, old, "Be reply"},
			{"a message that the history will shorten", 0, long, "Be reply"},
			{"a turn after a gap", limits.CacheTime, slow, ""},
			{"its redraft", time.Second, slow, ""},
			{"another conversation's turn", time.Second, next, "Be"},
		} {
			time.Sleep(c.after)
			if _, err := model.Answer(t.Context(), c.turn); err != nil || got != c.want {
				t.Errorf("%s: the marks are on %q, want %q (%v)", c.name, got, c.want, err)
			}
		}
	})
}

func TestAGatewayThatRefusesMarksGetsNoMore(t *testing.T) {
	for _, complaint := range []string{"cache_control: Extra inputs are not permitted", "Input should be a valid string"} {
		refusals := 0
		model := kind(anthropic).behind(func(request string) (int, string) {
			if strings.Contains(request, "cache_control") {
				refusals++
				return http.StatusBadRequest, `{"error":{"message":"` + complaint + `"}}`
			}
			return http.StatusOK, okFromAnthropic
		})
		for range 2 {
			refusals = 0
			_, err := model.Answer(t.Context(), secondTurn(longSystem, true))
			testkit.OK(t, err)
		}
		if refusals > 0 {
			t.Errorf("after %q, marks were sent again", complaint)
		}
	}
}

func TestOnlyOpenAIGetsACacheKey(t *testing.T) {
	for host, want := range map[string]bool{"api.openai.com": true, "model.invalid": false} {
		var sent string
		inMemory := endpoint(func(request string) (int, string) {
			sent = request
			return http.StatusOK, `{"choices":[{"message":{"content":"ok"}}]}`
		})
		turn := secondTurn("", true)
		turn.Conversation = "+15550100"
		_, err := openAI(models.Provider{Client: &http.Client{Transport: inMemory}, URL: &url.URL{Scheme: "https", Host: host}}).Answer(t.Context(), turn)
		if err != nil || strings.Contains(sent, "prompt_cache_key") != want || strings.Contains(sent, turn.Conversation) {
			t.Errorf("%s got %s (%v)", host, sent, err)
		}
	}
}

func TestCachedTokensArePartOfTheInput(t *testing.T) {
	const choices = `{"choices":[{"message":{"content":"ok"}}],"usage":{"prompt_tokens":100,"completion_tokens":3,`
	for body, kind := range map[string]kind{
		choices + `"prompt_tokens_details":{"cached_tokens":80}}}`:                                                                    openAI,
		choices + `"prompt_tokens_details":null,"prompt_cache_hit_tokens":80}}`:                                                       openAI,
		`{"text":"ok","usage":{"input":100,"output":3,"cached":80}}`:                                                                  agent,
		`{"content":"ok","usage":{"input_tokens":5,"cache_creation_input_tokens":15,"cache_read_input_tokens":80,"output_tokens":3}}`: anthropic,
	} {
		answer, err := kind.answer(t, http.StatusOK, body)
		if want := (responder.Usage{Input: 100, Output: 3, Cached: 80}); err != nil || answer.Usage == nil || *answer.Usage != want {
			t.Errorf("%s gives %+v (%v)", body, answer.Usage, err)
		}
	}
}
