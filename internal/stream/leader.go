package stream

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// errNotDirect means that a direct read has brought neither an entry nor word that there is none.
var errNotDirect = errors.New("the stream did not answer a direct read")

// AskLeader returns an entry, or the zero one. It speaks the API itself, because
// the jetstream package would ask any replica.
func AskLeader(ctx context.Context, js jetstream.JetStream, stream string, query Query) (Stored, error) {
	ctx, ticket, err := ShareOf(js).Read(ctx)
	if err != nil {
		return Stored{}, err
	}
	defer ticket.Release()
	question, _ := json.Marshal(query) // No field can fail.
	if IsEmbedded(js) {
		if stored, err := askDirectly(ctx, js, stream, question); !errors.Is(err, errNotDirect) {
			return stored, err
		}
	}
	msg, err := request(ctx, js, "STREAM.MSG.GET."+stream, question)
	if err != nil {
		return Stored{}, err
	}
	return decodeStored(msg.Data)
}

// IsEmbedded reports whether the server is an embedded one. That has no replicas and no mirrors, so none of its answers is behind.
func IsEmbedded(js jetstream.JetStream) bool { return js.Conn().ConnectedServerName() == EmbeddedName }

// askDirectly gets an entry as it is stored, which costs far less than the API's JSON.
func askDirectly(ctx context.Context, js jetstream.JetStream, stream string, question []byte) (Stored, error) {
	msg, err := request(ctx, js, "DIRECT.GET."+stream, question)
	if errors.Is(err, nats.ErrNoResponders) {
		return Stored{}, errNotDirect
	}
	if err != nil {
		return Stored{}, err
	}
	seq, err := strconv.ParseUint(takeLast(msg.Header, jetstream.SequenceHeader), 10, 64)
	if err != nil && msg.Header.Get("Status") == "404" {
		return Stored{}, nil
	}
	stamp, stampErr := time.Parse(time.RFC3339Nano, takeLast(msg.Header, jetstream.TimeStampHeaer))
	if err != nil || stampErr != nil {
		return Stored{}, errNotDirect
	}
	takeLast(msg.Header, jetstream.StreamHeader)
	return Stored{Subject: takeLast(msg.Header, jetstream.SubjectHeader), Seq: seq, Time: stamp, Header: msg.Header, Data: msg.Data}, nil
}

// takeLast removes and returns a value that NATS has added to an entry's header. The entry may have one of its own before it.
func takeLast(header nats.Header, name string) string {
	values := header[name]
	if len(values) == 0 {
		return ""
	}
	header[name] = values[:len(values)-1]
	if len(values) == 1 {
		delete(header, name)
	}
	return values[len(values)-1]
}

// decodeStored reads the API's answer. It takes the body out first, because the JSON decoder needs ten times as long for it as base64 does.
func decodeStored(data []byte) (Stored, error) {
	before, rest, hasBody := bytes.Cut(data, []byte(`,"data":"`))
	body, after, _ := bytes.Cut(rest, []byte(`"`))
	answer, err := decodeAnswer(bytes.Join([][]byte{before, after}, nil))
	stored := answer.Message.Stored
	stored.Header, _ = nats.DecodeHeadersMsg(answer.Message.Hdrs) // An entry may have none.
	if err == nil && hasBody {
		stored.Data, err = base64.StdEncoding.AppendDecode(nil, body)
	}
	return stored, err
}
