package pipeline_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/turngate/turngate/internal/limits"
	"github.com/turngate/turngate/internal/testkit"
	"github.com/turngate/turngate/pipeline"
	"github.com/turngate/turngate/pipeline/pipelinetest"
)

func TestMoreRequestsForALargeDocumentThanHavePlacesAllSucceed(t *testing.T) {
	t.Parallel()
	first := pipelinetest.Start(t, pipeline.Config{})
	content := strings.Repeat("x", limits.NATSPayload) + "\n"
	request(t, "PUT", first.URL()+"/v1/docs/log", content, "If-None-Match", "*").expect(t, 201, content)

	log := pipelinetest.Start(t, pipeline.Config{NATSURL: first.NATSURL()}).URL() + "/v1/docs/log" // This worker has nothing cached.
	var agents sync.WaitGroup
	for i := range 2 * limits.LargeRequests {
		agents.Go(func() {
			request(t, "PATCH", log, fmt.Sprintf(`{"append":"line %d\n"}`, i)).expect(t, 200, fmt.Sprintf("line %d\n", i))
		})
		agents.Go(func() { request(t, "GET", log, "").expect(t, 200, content) })
	}
	agents.Wait()
	if lines := strings.Count(request(t, "GET", log, "").body, "line"); lines != 2*limits.LargeRequests {
		t.Errorf("%d appends have landed", lines)
	}

	answer, err := testkit.Connect(t, first.NATSURL()).Conn().Request("turngate.gate.get", []byte(`{"path":"log"}`), testkit.Patience)
	if err != nil || !strings.Contains(string(answer.Data), "GET /v1/docs/") {
		t.Errorf("a read over NATS does not name the way that works: %v", err)
	}
	request(t, "POST", first.URL()+"/mcp", strings.Repeat(" ", limits.CallRequest+1)).expect(t, 413, "turngate doc put")
}

func TestALargeDocumentThatDoesNotFitLeavesRoomForTheRest(t *testing.T) {
	t.Parallel()
	docs := pipelinetest.Start(t, pipeline.Config{MaxStorageMB: 4}).URL() + "/v1/docs/"
	content := strings.Repeat("x", 2<<20)
	request(t, "PUT", docs+"a", content, "If-None-Match", "*").expect(t, 201, "")
	request(t, "PUT", docs+"b", content, "If-None-Match", "*").expect(t, 503, "make room")
	request(t, "GET", docs+"b", "").expect(t, 404, "")
	request(t, "PATCH", docs+"a", `{"append":"y"}`).expect(t, 200, "xy")
}
