package pipeline_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/turngate/turngate/internal/testkit"
)

func TestAPageFetchesOnlyTheFilesThatItHasSent(t *testing.T) {
	testkit.Bubble(t, func(t *testing.T) {
		const ann, file = "/v1/conversations/ann", `"attachments": [{"type": "text/plain", "data": "bWluZQ=="}]`
		config := saying("noted")
		config.Token = "the-token-of-the-operator"
		bot := start(t, config)
		call := func(token, method, path, body string) response {
			return bot.request(method, path, body, "Authorization", "Bearer "+token)
		}
		post := func(token, path, body string) (answer struct {
			Token string
			Seq   uint64
		}) {
			testkit.OK(t, json.Unmarshal([]byte(call(token, "POST", path, body).body), &answer))
			return answer
		}
		page, stranger := post(config.Token, ann+"/tokens", "").Token, post(config.Token, "/v1/conversations/bob/tokens", "").Token
		pathOf := func(token, fields string) string {
			return fmt.Sprintf("%s/files/%d-0", ann, post(token, ann+"/messages", "{"+fields+"}").Seq)
		}

		own := pathOf(page, `"id": "m1", `+file)
		call(page, "GET", own, "").expect(t, 200, "mine")
		call(stranger, "GET", own, "").expect(t, 401, "not this conversation's")
		call(stranger, "GET", strings.Replace(own, "ann", "bob", 1), "").expect(t, 401, "only the files")
		call(page, "GET", ann+"/files/nonsense", "").expect(t, 401, "only the files")
		for _, fields := range []string{
			file,
			`"staff": true, "metadata": {"channel":"browser"}, ` + file,
			`"context": true, "metadata": {"channel":"browser"}, ` + file,
			`"metadata": {"channel":"browser"}, "attachments": [{"type": "text/plain", "url": "https://files.example/secret"}]`,
		} {
			other := pathOf(config.Token, fields)
			if got := call(config.Token, "GET", other, ""); got.status >= 400 {
				t.Errorf("the operator gets %d for %s", got.status, fields)
			}
			call(page, "GET", other, "").expect(t, 401, "only the files")
		}
		call(config.Token, "DELETE", ann+"/messages/m1", "").expect(t, 202, "seq")
		call(page, "GET", own, "").expect(t, 404, "deleted")
	})
}
