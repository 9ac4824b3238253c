package whatsapp

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/turngate/turngate/chat"
	"github.com/turngate/turngate/pipeline/internal/channel"
)

// content is the part of a message that a person composed.
type content struct {
	Type                                          string
	Text                                          struct{ Body string }
	Image, Document, Video, Audio, Voice, Sticker *media
	Button                                        struct{ Text, Payload string }
	Interactive                                   struct {
		Type   string
		Button choice `json:"button_reply"`
		List   choice `json:"list_reply"`
		Form   struct {
			Answers json.RawMessage `json:"response_json"`
		} `json:"nfm_reply"`
		Call struct{ Response string } `json:"call_permission_reply"`
	}
	Location *struct {
		Latitude, Longitude scalar
		Name, Address, URL  string
	}
	Contacts    []card
	Order       *order
	Unsupported struct{ Type string }
	Errors      []apiError

	Context struct {
		ID        string
		Forwarded bool
		Often     bool     `json:"frequently_forwarded"`
		Product   *product `json:"referred_product"`
	}
	Referral *struct {
		Headline, Body string
		Type           string `json:"source_type"`
		URL            string `json:"source_url"`
	}
}

type media struct {
	ID, Caption, Filename string
	Type                  string `json:"mime_type"`
}

// card is a contact that a person shares.
type card struct {
	Name struct {
		Full  string `json:"formatted_name"`
		First string `json:"first_name"`
		Last  string `json:"last_name"`
	}
	Org       struct{ Company, Department, Title string }
	Phones    []struct{ Phone string }
	Emails    []struct{ Email string }
	URLs      []struct{ URL string }
	Addresses []struct{ Street, City, State, Zip, Country string }
	Birthday  string
}

type order struct {
	Text    string
	Catalog string    `json:"catalog_id"`
	Items   []product `json:"product_items"`
}

type product struct {
	ID       string `json:"product_retailer_id"`
	Quantity scalar
	Price    scalar `json:"item_price"`
	Currency string
}

// ignoredTypes are the types that say nothing to the bot. Some come only as the type of an unsupported message.
var ignoredTypes = []string{"reaction", "pin", "keep_in_chat", "poll_update"}

// addTo fills in an event's text, files and quote.
func (c content) addTo(e channel.Event) channel.Event {
	e.Text, e.Files = c.read()
	if e.Text == "" && len(e.Files) == 0 {
		if c.Type == "text" {
			return channel.Event{Kind: channel.Malformed}
		}
		e.Unread = c.typeName()
		e.Text = channel.Placeholder(e.Unread)
		for _, why := range c.Errors {
			e.Text += " " + channel.Note("WhatsApp says", cmp.Or(why.Data.Details, why.Message, why.Title))
		}
	}
	e.Text = channel.Join(" ", c.source(), e.Text)
	e.Button = cmp.Or(c.Interactive.Button.ID, c.Interactive.List.ID, c.Button.Payload)
	if e.Button == "" && c.Context.Product == nil { // A tap and a question about a product also name a message, but quote none.
		e.Quotes = c.Context.ID
	}
	return e
}

func (c content) typeName() string {
	return cmp.Or(c.Unsupported.Type, c.Interactive.Type, c.Type, "unknown")
}

// source says where a message is from, or what prompted it.
func (c content) source() string {
	var notes []string
	if c.Context.Often {
		notes = append(notes, "[forwarded many times]")
	} else if c.Context.Forwarded {
		notes = append(notes, "[forwarded]")
	}
	if ad := c.Referral; ad != nil {
		notes = append(notes, channel.Note("came from "+cmp.Or(ad.Type, "ad"), ad.Headline, ad.Body, ad.URL))
	}
	if c.Context.Product != nil {
		notes = append(notes, channel.Note("about product", c.Context.Product.ID))
	}
	return channel.Join(" ", notes...)
}

func (c content) read() (text string, files []chat.Attachment) {
	m := cmp.Or(c.Image, c.Document, c.Video, c.Audio, c.Voice, c.Sticker, &media{})
	if m.ID == "" {
		return cmp.Or(c.Text.Body, m.Caption, c.description()), nil
	}
	file := chat.Attachment{ID: m.ID, Type: m.Type, Name: m.Filename}
	if (m == c.Audio || m == c.Voice) && !strings.HasPrefix(m.Type, "audio/") {
		file.Type = "audio/ogg"
	}
	if m == c.Sticker {
		return "[sticker]", []chat.Attachment{file}
	}
	return m.Caption, []chat.Attachment{file}
}

// description puts into words what is neither text nor a file.
func (c content) description() string {
	switch reply, at := c.Interactive, c.Location; {
	case at != nil:
		return channel.Join(" ", channel.Note("location", string(at.Latitude), string(at.Longitude)), channel.Join(", ", at.Name, at.Address, at.URL))
	case c.Order != nil:
		return c.Order.String()
	case len(c.Contacts) > 0:
		var cards []string
		for _, contact := range c.Contacts {
			cards = append(cards, contact.String())
		}
		return channel.Join("\n", cards...)
	case c.Type == "request_welcome":
		return "[opened the chat for the first time]"
	case reply.Form.Answers != nil:
		answers := string(reply.Form.Answers)
		_ = json.Unmarshal(reply.Form.Answers, &answers) // They are usually JSON inside a string.
		return channel.Note("form", answers)
	case reply.Call.Response != "":
		return channel.Note("permission to call", reply.Call.Response)
	default:
		return cmp.Or(c.Button.Text, c.Button.Payload, reply.Button.Title, reply.List.words())
	}
}

func (c card) String() string {
	details := []string{cmp.Or(c.Name.Full, channel.Join(" ", c.Name.First, c.Name.Last)), c.Org.Title, c.Org.Department, c.Org.Company}
	for _, p := range c.Phones {
		details = append(details, p.Phone)
	}
	for _, e := range c.Emails {
		details = append(details, e.Email)
	}
	for _, u := range c.URLs {
		details = append(details, u.URL)
	}
	for _, a := range c.Addresses {
		details = append(details, a.Street, a.City, a.State, a.Zip, a.Country)
	}
	if c.Birthday != "" {
		details = append(details, "born "+c.Birthday)
	}
	return channel.Note("contact", details...)
}

func (o order) String() string {
	var items []string
	for _, p := range o.Items {
		items = append(items, channel.Join(" at ", channel.Join(" × ", string(p.Quantity), p.ID), channel.Join(" ", string(p.Price), p.Currency)))
	}
	return channel.Join(" ", channel.Note(channel.Join(" from catalog ", "order", o.Catalog), items...), o.Text)
}
