package stream

import (
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// APISubject is the subject of a call to JetStream, such as "DIRECT.GET.ORDERS",
// in the domain or under the prefix that js was made with.
func APISubject(js jetstream.JetStream, call string) string {
	switch options := js.Options(); {
	case options.Domain != "":
		return "$JS." + options.Domain + ".API." + call
	case options.APIPrefix != "":
		return strings.TrimSuffix(options.APIPrefix, ".") + "." + call
	}
	return jetstream.DefaultAPIPrefix + call
}

// BucketSubject is where to publish for a bucket to store a value under subject.
// A leaf node lets such a write through only under its domain's prefix.
func BucketSubject(js jetstream.JetStream, subject string) string {
	if APISubject(js, "") == jetstream.DefaultAPIPrefix {
		return subject
	}
	return APISubject(js, subject)
}
