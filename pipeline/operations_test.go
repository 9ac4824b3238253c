package pipeline_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/micro"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// askFunc sends a request for an operation such as "gate.get", checks its status and parts of its answer, and returns that.
type askFunc func(operation, body string, status int, parts ...string) string

// overHTTPAndNATS runs a test on each, with a bot of its own.
func overHTTPAndNATS(t *testing.T, test func(*testing.T, askFunc)) {
	for _, transport := range []string{"HTTP", "NATS"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			bot := pipelinetest.Start(t, pipeline.Config{})
			conn := testkit.Connect(t, bot.NATSURL()).Conn()
			send := func(operation, body string) response {
				if transport == "HTTP" {
					return request(t, "POST", bot.URL()+"/v1/"+strings.Replace(operation, ".", "/", 1), body)
				}
				msg, err := conn.Request("turngate."+operation, []byte(body), testkit.Patience)
				testkit.OK(t, err)
				status, _ := strconv.Atoi(msg.Header.Get(micro.ErrorCodeHeader))
				return response{status: cmp.Or(status, 200), body: string(msg.Data)}
			}
			test(t, func(operation, body string, status int, parts ...string) string {
				t.Helper()
				got := send(operation, body)
				if got.status != status || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(got.body, part) }) {
					t.Errorf("%s %.200s: got %d %.600s; want %d with %q", operation, body, got.status, got.body, status, parts)
				}
				return got.body
			})
		})
	}
}

func decodedAnswer[T any](t *testing.T, body string) (answer T) {
	t.Helper()
	testkit.OK(t, json.Unmarshal([]byte(body), &answer))
	return answer
}

// commitCreating returns a commit that creates each path with the same content.
func commitCreating(content string, paths ...string) string {
	var writes []string
	for _, path := range paths {
		writes = append(writes, fmt.Sprintf(`{"op":"create","path":%q,"content":%q}`, path, content))
	}
	return `{"writes":[` + strings.Join(writes, ",") + `]}`
}

func TestCommitMoveRevertAndWaitAsJSON(t *testing.T) {
	t.Parallel()
	overHTTPAndNATS(t, func(t *testing.T, do askFunc) {
		do("gate.commit", commitCreating("{}", "a", "b"), 200, `{"results":[{"path":"a","version":1,`, `{"path":"b","version":2,`)
		do("gate.patch", `{"path":"b","version":2,"patch":"{\"n\":1}"}`, 200, `"version":3`, `{\"n\":1}`)
		refused := decodedAnswer[api.Problem](t, do("gate.commit",
			`{"writes":[{"op":"edit","path":"a","edits":[{"old":"x","new":""}]},{"op":"create","path":"c","content":""}],"depends_on":[{"path":"b","version":2}]}`, 409))
		if len(refused.Refusals) != 2 || refused.Reason != gate.NoAnchor || refused.Refusals[1].Reason != gate.Stale {
			t.Errorf("got %+v", refused)
		}
		do("gate.commit", `{"writes":[{"op":"delete","path":"a","version":1}],"depends_on":[{"path":"b","version":0}]}`, 412, `"reason":"exists"`)
		do("gate.commit", `{"writes":[{"op":"delete","path":"a","version":1,"content":""}]}`, 400, "delete takes no")
		do("gate.get_all", `{"paths":["a","c"]}`, 200, `{"path":"a","version":1,`, `{"path":"c","size":0}`)

		do("gate.move", `{"path":"a","to":"b"}`, 412, `"reason":"exists"`)
		do("gate.move", `{"path":"a","to":"d"}`, 200, `"moved_from":"a"`)
		do("gate.revert", `{"path":"b","version":3}`, 200, `"reverts":3`, `"content":"{}"`)
		do("gate.list", `{"deleted":true,"lean":true}`, 200, `"deleted":true,"moved_to":"d"`)

		through := decodedAnswer[gate.Listing](t, do("gate.wait", `{"wait":"1ms"}`, 200, `"documents":[]`)).Through
		woken := make(chan string)
		go func() {
			woken <- do("gate.wait", fmt.Sprintf(`{"since":%d,"glob":"*.md","wait":"1m","lean":true}`, through), 200)
		}()
		do("gate.create", `{"path":"e.txt","content":""}`, 200)
		do("gate.create", `{"path":"e.md","content":"","agent":"ann"}`, 200)
		if got := decodedAnswer[api.LeanListing](t, testkit.Receive(t, woken)).Documents; len(got) != 1 || got[0].Path != "e.md" || got[0].Agent != "ann" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestLeanReadsAndWrites(t *testing.T) {
	t.Parallel()
	overHTTPAndNATS(t, func(t *testing.T, do askFunc) {
		short := func(operation, body string, status int, parts ...string) {
			t.Helper()
			if got := do(operation, `{"lean":true,`+body[1:], status, parts...); len(got) > limits.LeanAnswer+1000 {
				t.Errorf("%s answered with %d bytes", operation, len(got))
			}
		}
		do("gate.commit", commitCreating(strings.Repeat("123456789\n", 5000), "a", "b"), 200)
		short("gate.append", `{"path":"a","content":"ann\n","version":1}`, 200, `{"path":"a","version":3,"size":50004}`)
		short("gate.append", `{"path":"a","content":"bob\n","version":1}`, 200, `"version":4`, `+ann\n"`)
		short("gate.append", `{"path":"a","content":"cat\n"}`, 200, `"partial_version":5`, "before a put")
		short("gate.append", `{"path":"b","content":"`+strings.Repeat("x", 5000)+`"}`, 200)
		short("gate.append", `{"path":"b","content":"y","version":2}`, 200, `"partial_version":7`, "[cut: ")
		short("gate.get", `{"path":"a"}`, 200, `"partial_version":5`, `"next":{"version":5,"line":1490}`)
		do("gate.get", `{"path":"a","line":-2,"lines":1}`, 200, `"line":5002,"total_lines":5003,"content":"bob\n"`)
		short("gate.get_all", `{"paths":["a","b","c"]}`, 200, "Not shown", "does not exist")
		short("gate.diff", `{"path":"a","to":1}`, 200, `"next":{"to":1,"line":`)
		short("gate.diff", `{"path":"a","to":1,"line":5003}`, 200, `"diff":"+123456789\n"`)
		short("gate.log", `{"path":"a","limit":1}`, 200, `{"entries":[{"version":5,`, `"next":5`)
		short("gate.stats", `{"prefix":"a"}`, 200, `"attempts":4`)
		short("gate.put", `{"path":"a","version":5,"content":"x"}`, 428, "set whole")
		short("gate.commit", `{"writes":[{"op":"put","path":"a","version":5,"content":"x"}]}`, 428, "set whole")
		short("gate.commit", `{"writes":[{"op":"put","path":"a","version":5,"content":"x","whole":true}]}`, 200, `{"results":[{"path":"a","version":8,"size":1}]}`)
		short("gate.put", `{"path":"a","version":8,"content":"y"}`, 200, `"version":9`)
		do("gate.put", `{"path":"b","version":7,"content":"y"}`, 200)

		var paths []string
		for i := range 60 {
			paths = append(paths, fmt.Sprintf("long/%0400d", i))
		}
		do("gate.commit", commitCreating("", paths...), 200)
		short("gate.list", `{"prefix":"long/"}`, 200, `"next":"long/`)
		if refused := decodedAnswer[api.Problem](t, do("gate.commit", `{"lean":true,`+commitCreating("", paths...)[1:], 412, "40 more")); len(refused.Refusals) > 30 {
			t.Errorf("got %d refusals", len(refused.Refusals))
		}
	})
}

func TestListingOneLevelAndSearching(t *testing.T) {
	t.Parallel()
	overHTTPAndNATS(t, func(t *testing.T, do askFunc) {
		do("gate.commit", commitCreating("One a.c\r\ntwo abc\r\n", "x/a.md", "x/b/1.go", "x/b/2/3.md", "x/b:1", "x/c/4.go", "y"), 200)
		do("gate.create", `{"path":"x/binary","content":"AGFiYw==","base64":true}`, 200)
		var listed, found []string
		for page := (api.LeanListing{}); page.Documents == nil || page.Next != ""; {
			page = decodedAnswer[api.LeanListing](t, do("gate.list", fmt.Sprintf(`{"prefix":"x/","shallow":true,"limit":1,"after":%q}`, page.Next), 200))
			listed = append(listed, page.Documents[0].Path)
		}
		for page := (api.Found{}); page.Matches == nil || page.Next != ""; {
			page = decodedAnswer[api.Found](t, do("gate.grep", fmt.Sprintf(`{"pattern":"a.c$","regex":true,"prefix":"x/b","limit":1,"after":%q}`, page.Next), 200))
			found = append(found, fmt.Sprint(page.Matches[0].Path, " ", page.Matches[0].Line))
		}
		if got := fmt.Sprint(listed, found); got != "[x/a.md x/b/ x/b:1 x/binary x/c/] [x/b/1.go 1 x/b/1.go 2 x/b/2/3.md 1 x/b/2/3.md 2 x/b:1 1 x/b:1 2]" {
			t.Errorf("got %s", got)
		}
		do("gate.list", `{"prefix":"x/","shallow":true,"glob":"*.md"}`, 200, `{"path":"x/b/"}]`)
		do("gate.grep", `{"pattern":"ONE A.C","ignore_case":true,"glob":"y"}`, 200, `{"matches":[{"path":"y","line":1,"text":"One a.c"}],"searched":1}`)
		do("gate.grep", `{"pattern":"One|two"}`, 200, `"searched":6,"binary":1`, "set regex")
		do("gate.grep", `{"pattern":"a(?=b)","regex":true}`, 400, "RE2")
		do("gate.grep", `{"pattern":".{999}","regex":true}`, 400, "too slow")
		do("gate.grep", `{"pattern":"a\nb"}`, 400, "one line")
		do("gate.grep", `{"pattern":"a","after":"x"}`, 400, "the next of")
	})
}

func TestOperationsNameWhatTheyIgnore(t *testing.T) {
	t.Parallel()
	overHTTPAndNATS(t, func(t *testing.T, do askFunc) {
		if got := do("gate.create", `{"Path":"a","content":"one","lean":false}`, 200); strings.Contains(got, "ignored") {
			t.Errorf("got %s", got)
		}
		const edit = `{"path":"a","edits":[{"old":"one","new":"two","all":true}],"dryRun":true}`
		do("gate.edit", edit, 200, `"content":"two"`, `"ignored":["edits[0].all","dryRun"]`)
		do("gate.edit", edit, 409, `"ignored":["edits[0].all","dryRun"]`)
		do("gate.release", `{"path":"a","reservation":"r","why":1}`, 200, `{"ignored":["why"]}`)
		do("turns.send", `{"conversation":"c","text":"hi","metadata":{"any":1},"lean":true}`, 200, `"ignored":["lean"]`)
	})
}

func TestRoutesNameWhatTheyIgnore(t *testing.T) {
	t.Parallel()
	url := pipelinetest.Start(t, pipeline.Config{}).URL() + "/v1"
	request(t, "PUT", url+"/docs/a", "one", "If-None-Match", "*").expect(t, 201, "")
	for _, c := range []struct {
		method, target, body string
		status               int
		header, part         string
	}{
		{"GET", "/docs/a?version=1", "", 200, "", "one"},
		{"GET", "/docs/a?Version=9&a,%C3%A9=1&version=1&version=2", "", 200, "Version, a%2C%C3%A9, version", "one"},
		{"PATCH", "/docs/a?dry_run", `{"edits":[{"old":"one","new":"two","all":1}],"why":9}`, 200, "dry_run, edits[0].all, why", "two"},
		{"PUT", "/docs/a?force", `{"any":1}`, 428, "force", `"ignored":["force"]`},
		{"GET", "/docs?glob=b*&%C3%A9=1", "", 200, "%C3%A9", `{"documents":[],`},
		{"POST", "/gate/get?lean=true", `{"path":"a","x":1}`, 200, "lean, x", `"ignored":["lean","x"]`},
		{"POST", "/reservations/b", `{"ttl":"1m"}`, 200, "ttl", `"ignored":["ttl"]`},
		{"POST", "/conversations/c/messages", `{"text":"hi","id":1,"user":"ann"}`, 202, "user", `"ignored":["user"]`},
	} {
		if got := request(t, c.method, url+c.target, c.body).expect(t, c.status, c.part).header.Get("Turngate-Ignored"); got != c.header {
			t.Errorf("%s %s: got %q, want %q", c.method, c.target, got, c.header)
		}
	}
	request(t, "POST", url+"/gate/get", `{"path":"a"}`, "If-Match", `"1"`).expect(t, 200, `"ignored":["If-Match"]`)
}

func TestWritesThatHTTPRefusesAreInTheStatistics(t *testing.T) {
	t.Parallel()
	url := pipelinetest.Start(t, pipeline.Config{}).URL() + "/v1"
	request(t, "PUT", url+"/docs/a", strings.Repeat("x", limits.Document+1), "Turngate-Tokens", "30").expect(t, 413, "")
	request(t, "PUT", url+"/docs/a", "x", "If-Match", `W/"1"`, "Turngate-Tokens", "12").expect(t, 412, "")
	request(t, "GET", url+"/stats", "").expect(t, 200, `"refused":2,"conflicts":0,"conflict_rate":0,"tokens":42,"tokens_wasted":42`)
}
