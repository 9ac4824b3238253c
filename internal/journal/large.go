package journal

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/internal/kit/jsontext"
	"github.com/turngate/turngate/internal/limits"
)

// decodedFiles has the data of a message's large attachments, by the random text that stands for each in its JSON.
type decodedFiles map[string][]byte

// decodeLargeFiles returns a message's JSON with a stand-in for the data of each large attachment, and that data.
// The JSON decoder would go over it four times, which would be most of what an upload costs. Whatever is not plain base64 is left to that decoder.
func decodeLargeFiles(message []byte) (rest []byte, files decodedFiles) {
	if len(message) <= limits.MessageBody {
		return message, nil
	}
	files = decodedFiles{}
	for _, quoted := range largeData(message) {
		encoded := quoted[1 : len(quoted)-1]
		data, err := base64.StdEncoding.AppendDecode(nil, encoded)
		if err != nil || base64.StdEncoding.EncodedLen(len(data)) != len(encoded) { // It skips line breaks, which JSON forbids.
			continue
		}
		standIn := rand.Text()
		files[standIn] = data
		start := cap(message) - cap(encoded) // It is a part of the message.
		rest = append(rest, message[:start]...)
		rest = base64.StdEncoding.AppendEncode(rest, []byte(standIn))
		message = message[start+len(encoded):]
	}
	if rest == nil {
		return message, nil
	}
	return append(rest, message...), files
}

// largeData returns the long strings that are attachments' data, in order and with their quotes.
func largeData(message []byte) (found [][]byte) {
	for name, list := range jsontext.Members(message) {
		if name != "attachments" {
			continue
		}
		for attachment := range jsontext.Items(list) {
			for name, value := range jsontext.Members(attachment) {
				if name == "data" && len(value) > limits.SmallBody && value[0] == '"' && bytes.HasSuffix(value, []byte(`"`)) {
					found = append(found, value)
				}
			}
		}
	}
	return found
}

// restore puts the data in the place of its stand-ins.
func (files decodedFiles) restore(attachments []chat.Attachment) {
	for i, attachment := range attachments {
		if data, found := files[string(attachment.Data)]; found {
			attachments[i].Data = data
		}
	}
}
