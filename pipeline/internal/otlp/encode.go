package otlp

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// encode returns a request. TracesData has the same encoding as OTLP's own request, whose package imports gRPC.
func (s settings) encode(spans []*tracepb.ResourceSpans) (header http.Header, body []byte, err error) {
	header = s.header.Clone()
	header.Set("User-Agent", "turngate")
	if data := (&tracepb.TracesData{ResourceSpans: spans}); s.json {
		header.Set("Content-Type", "application/json")
		body, err = protojson.MarshalOptions{UseEnumNumbers: true}.Marshal(data)
		body = withHexIDs(body)
	} else {
		header.Set("Content-Type", "application/x-protobuf")
		body, err = proto.Marshal(data)
	}
	if s.gzip {
		header.Set("Content-Encoding", "gzip")
		body = compressed(body)
	}
	return header, body, err
}

// idField cannot match inside a string, where each quote is escaped.
var idField = regexp.MustCompile(`"(traceId|spanId|parentSpanId)":\s*"([^"]*)"`)

// withHexIDs turns protobuf's JSON into OTLP's, which has ids in hexadecimal and not in base64.
func withHexIDs(body []byte) []byte {
	return idField.ReplaceAllFunc(body, func(field []byte) []byte {
		parts := idField.FindSubmatch(field)
		id, _ := base64.StdEncoding.AppendDecode(nil, parts[2]) // It has just been encoded.
		return fmt.Appendf(nil, `"%s":"%x"`, parts[1], id)
	})
}

func compressed(body []byte) []byte {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, _ = writer.Write(body) // A buffer takes everything.
	_ = writer.Close()
	return buffer.Bytes()
}
