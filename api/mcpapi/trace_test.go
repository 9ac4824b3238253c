package mcpapi_test

import (
	"testing"

	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

func TestAModelIsToldWhatIsStale(t *testing.T) {
	s := open(t, "test", pipelinetest.Start(t, pipeline.Config{}).URL()+"/mcp")
	s.call("doc_commit", `{"writes": [{"op": "create", "path": "sum", "content": "s"}], "depends_on": [{"path": "note", "version": 0}]}`, false, "sum")
	s.call("doc_create", `{"path": "note", "content": "one\n"}`, false, "note")
	s.call("doc_get", `{"path": "sum"}`, false, `"stale":["note"],"source_changes":[{"path":"note"`)
	s.call("doc_get", `{"path": "sum"}`, false, `+one\n`)
	s.call("doc_get_all", `{"paths": ["sum"]}`, false, `"stale":["note"]`)
	s.call("doc_wait", `{"stale": true}`, false, `"stale":["note"]`)
	s.call("doc_sources", `{"path": "sum"}`, false, `"stale":true`)
}
