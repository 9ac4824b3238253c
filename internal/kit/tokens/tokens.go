// Package tokens estimates what a model counts for a text, without knowing its tokenizer.
package tokens

import "bytes"

// Estimate is a number of tokens, in sixteenths. Estimates add up, so a text may be weighed in pieces that are cut anywhere.
type Estimate int

const (
	// Token is one token.
	Token Estimate = 16
	// Message is what a chat template puts around each message.
	Message = 4 * Token
	// Image is a photo of the usual size. Providers count it by its pixels, which its bytes say little about.
	Image = 1000 * Token
	// Page is a page of a PDF, which a model is shown both as text and as an image.
	Page = 2000 * Token
)

// Of weighs a text in UTF-8.
func Of[Text ~string | ~[]byte](text Text) (sum Estimate) {
	for i := range len(text) {
		sum += weights[text[i]]
	}
	return sum
}

// OfSize weighs JSON of which only the number of bytes is at hand.
func OfSize(size int) Estimate { return Estimate(size) * Token / 3 }

// OfPDF weighs a PDF by its pages. If the list of those is compressed, it goes by the size.
func OfPDF(data []byte) Estimate {
	const usualPageBytes = 50_000
	pages := 0
	for _, name := range []string{"/Type /Page", "/Type/Page"} {
		pages += bytes.Count(data, []byte(name)) - bytes.Count(data, []byte(name+"s"))
	}
	if pages == 0 {
		pages = 1 + len(data)/usualPageBytes
	}
	return Estimate(pages) * Page
}

// Count rounds up to whole tokens.
func (e Estimate) Count() int { return int((e + Token - 1) / Token) }

// weights has [weightOf] for each byte. A whole prompt is weighed for each call, and branches would mostly be mispredicted.
var weights = func() (table [256]Estimate) {
	for b := range table {
		table[b] = weightOf(byte(b))
	}
	return table
}()

// weightOf gives a character's whole weight to its first byte, which tells enough of its script.
func weightOf(b byte) Estimate {
	switch {
	case b >= 'a' && b <= 'z', b >= 'A' && b <= 'Z', b == ' ':
		return Token / 4
	case b < 0x80: // digits and punctuation
		return Token * 5 / 8
	case b < 0xC0: // the rest of a character
		return 0
	case b <= 0xE0: // accented Latin, Greek, Cyrillic, Hebrew, Arabic, the scripts of India, and Thai
		return Token * 3 / 8
	case b < 0xF0: // Chinese, Japanese, Korean and symbols
		return Token * 3 / 4
	default: // emoji and rare scripts
		return 2 * Token
	}
}
