package whatsapp

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/turngate/turngate/pipeline/internal/channel"
)

const batch = `{"entry":[7,{"changes":[{"field":"messages","value":{"metadata":{"phone_number_id":"70"},
	"messages":[
		{"from":"1555","id":"b","timestamp":"20","type":"interactive","interactive":{"button_reply":{"id":"y","title":"Yes"}}},
		{"from":"1555","id":"x","timestamp":"15","type":"text","text":"no object"},
		{"from_user_id":"US.12","id":"a","timestamp":"10","type":"location","location":{"latitude":1.5,"longitude":2}},
		{"from":"1555","id":"r","timestamp":"30","type":"reaction"}],
	"statuses":[{"status":"failed","recipient_id":"1555","errors":[{"code":131026,"title":"Message undeliverable"}]}]}}]}]}`

func TestABatchIsSortedAndSurvivesWhatIsMalformed(t *testing.T) {
	var got []string
	for _, e := range read([]byte(batch)) {
		got = append(got, fmt.Sprintf("%s/%s/%s", e.Kind, e.Chat, e.Text))
	}
	want := []string{
		"malformed//", "malformed//", "bounced/1555/error 131026: Message undeliverable",
		"said/US.12/[location: 1.5, 2]", "said/1555/Yes", "ignored/1555/",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// contents maps a message's fields to its kind, the id that it quotes, the type that is unread, its text and its file's type.
var contents = map[string]string{
	`"type":"text","text":{"body":" *a* "},"context":{"id":"q"},"referral":null`:                                                                "said q  *a* ",
	`"timestamp":"soon","context":7,"errors":{},"type":"text","text":{"body":"kept"}`:                                                           "said kept",
	`"type":"audio","audio":{"id":"1"},"context":{"forwarded":true}`:                                                                            "said [forwarded] audio/ogg",
	`"type":"sticker","sticker":{"id":"1","mime_type":"image/webp"}`:                                                                            "said [sticker] image/webp",
	`"text":{"body":"a"},"context":{"frequently_forwarded":true}`:                                                                               "said [forwarded many times] a",
	`"text":{"body":"red?"},"context":{"id":"q","referred_product":{"product_retailer_id":"hat"}}`:                                              "said [about product: hat] red?",
	`"text":{"body":"a"},"referral":{"source_type":"post","headline":"Sale","source_url":"u"}`:                                                  "said [came from post: Sale, u] a",
	`"location":{"latitude":"1.5","longitude":2,"name":"Inn","address":"1 Way"}`:                                                                "said [location: 1.5, 2] Inn, 1 Way",
	`"contacts":[{"name":{"formatted_name":"Bo"},"phones":[{"phone":"+1"}],"emails":[{"email":"b@c"}]},{"name":{"first_name":"Cy"}}]`:           "said [contact: Bo, +1, b@c]\n[contact: Cy]",
	`"order":{"catalog_id":"9","text":"soon","product_items":[{"product_retailer_id":"tea","quantity":"2","item_price":3.5,"currency":"EUR"}]}`: "said [order from catalog 9: 2 × tea at 3.5 EUR] soon",
	`"interactive":{"list_reply":{"title":"Six","description":"terrace"}}`:                                                                      "said Six: terrace",
	`"interactive":{"nfm_reply":{"response_json":"{\"size\":4}"}}`:                                                                              `said [form: {"size":4}]`,
	`"type":"request_welcome"`: "said [opened the chat for the first time]",
	`"type":"hologram"`:        "said hologram [unsupported content: hologram]",
	`"type":"unsupported","unsupported":{"type":"poll"},"errors":[{"title":"Unknown"}]`: "said poll [unsupported content: poll] [WhatsApp says: Unknown]",
	`"type":"unsupported","unsupported":{"type":"pin"}`:                                 "ignored",
	`"type":"edit","edit":{"message":{"context":{"id":"q"},"text":{"body":"b"}}}`:       "edited q b",
	`"type":"system","system":{"type":"customer_identity_changed"}`:                     "ignored",
}

func readOne(field, value string) channel.Event {
	return read([]byte(`{"entry":[{"changes":[{"field":"` + field + `","value":{"metadata":{"phone_number_id":"70"},` + value + `}}]}]}`))[0]
}

func TestContents(t *testing.T) {
	for fields, want := range contents {
		e := readOne("messages", `"messages":[{"from":"1555",`+fields+`}]`)
		got := channel.Join(" ", string(e.Kind), e.Quotes, e.Unread, e.Text)
		for _, f := range e.Files {
			got += " " + f.Type
		}
		if got != want || !e.Sent.IsZero() {
			t.Errorf("%s: got %q at %v, want %q", fields, got, e.Sent, want)
		}
	}
}

func TestIDs(t *testing.T) {
	const contacts = `"contacts":[{"wa_id":"1","user_id":"US.1"},{"wa_id":"2","user_id":"US.2"}],`
	const system = `"messages":[{"type":"system",`
	for _, c := range []struct{ field, value, want string }{
		{"messages", contacts + `"messages":[{"from":"2"}]`, "said 2/US.2/"},
		{"messages", contacts + `"messages":[{"from":"3"}]`, "said 3//"},
		{"messages", contacts + `"messages":[{"from_user_id":"US.3"}]`, "said US.3/US.3/"},
		{"messages", contacts + `"statuses":[{"status":"failed","id":"m","recipient_user_id":"US.1"}]`, "bounced 1/US.1/ m"},
		{"smb_message_echoes", `"message_echoes":[{"from":"9","to":"1","to_user_id":"US.1"}]`, "said 1/US.1/"},
		{"messages", system + `"from":"1","system":{"type":"user_changed_number","wa_id":"2"}}]`, "moved 1//2"},
		{"messages", contacts + system + `"from":"1","system":{"type":"user_changed_number","wa_id":"2","user_id":"US.2"}}]`, "moved 1/US.1/US.2"},
		{"messages", system + `"from_user_id":"US.2","system":{"type":"user_changed_user_id","user_id":"US.2","previous_user_id":"US.1"}}]`, "moved US.1/US.1/US.2"},
		{"messages", system + `"system":{"type":"user_changed_user_id","user_id":"US.2","body":"User Al changed from US.1 to US.2"}}]`, "moved US.1/US.1/US.2"},
		{"user_id_update", `"user_id_update":[{"wa_id":"1","user_id":{"previous":"US.1","current":"US.2"}}]`, "moved 1/US.1/US.2"},
	} {
		e := readOne(c.field, c.value)
		if got := channel.Join(" ", string(e.Kind), e.Chat+"/"+e.Lasting+"/"+e.MovedTo, e.Message); got != c.want || e.Account != "70" {
			t.Errorf("%s: got %q at %q, want %q", c.value, got, e.Account, c.want)
		}
	}
}

func TestTheHandshakeNeedsTheVerifyToken(t *testing.T) {
	shake := func(configured, given string) (channel.Batch, error) {
		return New(channel.API{}, "secret", configured).Receive(httptest.NewRequest(http.MethodGet, "/?hub.mode=subscribe&hub.challenge=42&hub.verify_token="+given, nil), nil)
	}
	if got, err := shake("word", "word"); err != nil || got.Answer != "42" {
		t.Errorf("got %+v, %v", got, err)
	}
	for configured, given := range map[string]string{"word": "other", "": ""} {
		if _, err := shake(configured, given); !errors.Is(err, channel.ErrForged) {
			t.Errorf("%q passed for %q", given, configured)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(batch))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, e := range read(body) {
			if e.Kind == channel.Said && e.Text == "" && len(e.Files) == 0 {
				t.Errorf("an empty message: %+v", e)
			}
		}
	})
}
