package mcpapi_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/turngate/turngate/api"
	"github.com/turngate/turngate/gate"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

// These sizes stand for 3,500 and 1,000 tokens. With o200k, a token of a tool list has 4.3 bytes, and one of an answer over 3.
const (
	toolListBytes = 15_000
	jobBytes      = 3_000
)

type session struct {
	*mcp.ClientSession
	t *testing.T
}

func open(t *testing.T, name, url string) session {
	s, err := mcp.NewClient(&mcp.Implementation{Name: name, Version: "1"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: url}, nil)
	testkit.OK(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return session{s, t}
}

func (s session) call(tool, arguments string, fails bool, part string) (text string, more []mcp.Content) {
	s.t.Helper()
	result, err := s.CallTool(s.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	testkit.OK(s.t, err)
	if text = result.Content[0].(*mcp.TextContent).Text; result.IsError != fails || !strings.Contains(text, part) {
		s.t.Errorf("%s %s: got %.400s, want %s in it", tool, arguments, text, part)
	}
	return text, result.Content[1:]
}

func TestToolListsAreShortAndHaveEveryArgument(t *testing.T) {
	url := pipelinetest.Start(t, pipeline.Config{}).URL()
	list, err := open(t, "test", url+"/mcp").ListTools(t.Context(), nil)
	testkit.OK(t, err)
	encoded, _ := json.Marshal(list.Tools)
	if len(encoded) > toolListBytes || len(list.Tools) != len(api.Tools) {
		t.Errorf("there are %d tools in %d bytes", len(list.Tools), len(encoded))
	}
	for _, tool := range list.Tools {
		spec := api.Tools[slices.IndexFunc(api.Tools, func(spec api.Spec) bool { return "doc_"+spec.Name == tool.Name })]
		want := slices.DeleteFunc(slices.Sorted(maps.Keys(spec.Shape.Fields)), func(name string) bool { return name == api.LeanField })
		if got := slices.Sorted(maps.Keys(tool.InputSchema.(map[string]any)["properties"].(map[string]any))); !slices.Equal(got, want) {
			t.Errorf("%s takes %q, want %q", tool.Name, got, want)
		}
	}
}

func TestJobsAreCheap(t *testing.T) {
	bot := pipelinetest.Start(t, pipeline.Config{})
	lean := open(t, "test", bot.URL()+"/mcp")
	var picture bytes.Buffer
	testkit.OK(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 64, 64))))
	files := []gate.Write{
		{Operation: gate.OpCreate, Path: "big", Content: bytes.Repeat([]byte("123456789\n"), 31_000)},
		{Operation: gate.OpCreate, Path: "picture", Content: picture.Bytes()},
	}
	for i := range 125 {
		files = append(files, gate.Write{Operation: gate.OpCreate, Path: fmt.Sprint("src/", i), Content: bytes.Repeat([]byte("a needle in a line of about the usual length for code\n"), 20)})
	}
	written, err := bot.Gate().Commit(t.Context(), gate.Commit{Writes: files})
	testkit.OK(t, err)

	appended, _ := lean.call("doc_append", `{"path":"big","content":"end\n"}`, false, "partial_version")
	found, _ := lean.call("doc_grep", `{"pattern":"needle"}`, false, "more matches")
	described, images := lean.call("doc_get", `{"path":"picture"}`, false, "image/png")
	if size := max(len(appended), len(found), len(described)); size > jobBytes {
		t.Errorf("a job took %d bytes", size)
	}
	if shown := images[0].(*mcp.ImageContent); shown.MIMEType != "image/png" || !bytes.Equal(shown.Data, picture.Bytes()) {
		t.Errorf("got an image of type %s and %d bytes", shown.MIMEType, len(shown.Data))
	}
	lean.call("doc_put", fmt.Sprintf(`{"path":"big","version":%d,"content":"x"}`, written[0].Version), true, "set whole")
	lean.call("doc_list", `null`, false, `{"path":"big","version"`)
}

func TestArguments(t *testing.T) {
	url := pipelinetest.Start(t, pipeline.Config{}).URL()
	for path, route := range map[string]string{"a": "/mcp", "b": "/mcp?lean"} {
		s := open(t, "名前\n"+strings.Repeat("x", 200), url+route)
		call := func(tool, arguments string, fails bool, part string) {
			t.Helper()
			s.call(tool, strings.ReplaceAll(arguments, "PATH", path), fails, part)
		}
		call("doc_create", `{"path":"PATH","content":"one","base64":null,"tokens":null}`, false, "version")
		call("doc_edit", `{"path":"PATH","edits":[{"old":"one","new":"x"}],"dryRun":true}`, true, `no argument "dryRun"; it takes only agent, edits,`)
		call("doc_append", `{"path":"PATH","content":"x","idempotencyKey":"k"}`, true, `did you mean "idempotency_key"?`)
		call("doc_append", `{"Path":"PATH","content":"x"}`, true, `did you mean "path"?`)
		call("doc_append", `{"path":"PATH","content":"x","content":"y"}`, true, "twice")
		call("doc_append", `{"path":"PATH","content":"x","lines":"yes"}`, true, "true or false")
		call("doc_commit", `{"writes":[{"op":"edit","path":"PATH","edits":"[{\"old\":\"one\",\"newText\":\"x\"}]"}]}`, true, `"writes[0].edits[0].newText"; did you mean "new"?`)
		call("doc_edit", `{"path":"PATH","edits":"not a list"}`, true, "where a list belongs")
		call("doc_edit", `{"path":"PATH","edits":"[{\"old\":\"one\",\"new\":\"two\"}]","version":null}`, false, "version")
		call("doc_commit", `{"writes":"[{\"op\":\"append\",\"path\":\"PATH\",\"content\":\"!\",\"patch\":null,\"edits\":null}]","depends_on":"[]"}`, false, "results")
		call("doc_get_all", `{"paths":"[\"PATH\"]"}`, false, `"content":"two!"`)
		call("doc_log", `{"path":"PATH"}`, false, `"agent":"名前 xxx`)
	}
}

func TestNearMissesWorkOrSayWhatToSend(t *testing.T) {
	s := open(t, "test", pipelinetest.Start(t, pipeline.Config{}).URL()+"/mcp?lean")
	s.call("doc_create", `{"path":"src/data/a.json","content":"{\"cafe\u0301\":1}"}`, false, `"version":3`)
	s.call("doc_list", `{"prefix":"src","glob":"data/*.json"}`, false, "src/data/a.json")
	s.call("doc_grep", `{"prefix":"src/","glob":"data/*","pattern":"caf\u00e9"}`, false, `"line":1`)
	s.call("doc_get_all", `{"paths":[{"path":"a"}]}`, true, "object where a string belongs")
	s.call("doc_edit", `{"path":"a","edits":["old","new"]}`, true, "string where an object belongs")
	const lone = `"path":"src/data/a.json","version":3,"patch":{"op":"add","path":"/b","value":2}`
	s.call("doc_patch", `{`+lone+`}`, true, "put it in a list")
	s.call("doc_commit", `{"writes":[{"op":"patch",`+lone+`}]}`, true, "put it in a list")
	s.call("doc_patch", `{"path":"src/data/a.json","version":3,"patch":{"op":"add"}}`, false, `"version":4`)
}
