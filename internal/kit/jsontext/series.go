package jsontext

import "bytes"

// Series follows a [Path] in one object after another. Those of a stream mostly differ only in that string,
// so it remembers what was around it the last time, and compares that instead of parsing it again.
type Series struct {
	Path   Path
	before []byte
	after  ending
}

// Find returns the next object's string without decoding what is around it. It reports false whenever a decoder
// might see more or something else, as with broken JSON or a repeated name. The caller then decodes the whole.
func (s *Series) Find(data []byte) (string, bool) {
	if rest, alike := bytes.CutPrefix(data, s.before); alike && s.before != nil {
		length := valueLength(rest)
		if endingOf(rest[length:]).equals(s.after) {
			return stringOf(rest[:length])
		}
	}
	value := s.Path.locate(data)
	text, found := stringOf(value)
	if !found {
		return "", false
	}
	start := cap(data) - cap(value) // The value is a slice of the data.
	s.before = bytes.Clone(data[:start])
	s.after = endingOf(bytes.Clone(data[start+len(value):]))
	return text, true
}

// ending is the end of an object, without the random padding by which providers hide the length of a token.
// Anthropic's is spaces before the last brace, and OpenAI's is a last member that has letters and digits.
type ending struct {
	text             []byte
	closed, inString bool
}

func endingOf(tail []byte) ending {
	text, closed := bytes.CutSuffix(tail, []byte("}"))
	text = bytes.TrimRight(text, " ")
	if open, isString := bytes.CutSuffix(text, []byte(`"`)); isString {
		if bare := bytes.TrimRightFunc(open, isPadding); bytes.HasSuffix(bare, []byte(`:"`)) {
			return ending{text: bare, closed: closed, inString: true}
		}
	}
	return ending{text: text, closed: closed}
}

func (e ending) equals(other ending) bool {
	return e.closed == other.closed && e.inString == other.inString && bytes.Equal(e.text, other.text)
}

func isPadding(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
}
