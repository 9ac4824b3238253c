// Package botfile reads a folder that has a file of settings for each bot. It
// knows the syntax of the files, and nothing of what the settings mean.
package botfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/joho/godotenv"
)

// Entry is a variable, with the line on which it begins.
type Entry struct {
	Name, Value string
	Line        int
}

// The library would expand a "$", drop a backslash that escapes nothing, and
// trim an escaped quote at a value's end. So it sees control characters in their place.
const placeholders = "\x00\x01\x02"

var (
	mask   = strings.NewReplacer(`\n`, `\n`, `\$`, "\\\x00", `\"`, "\\\x01", `\\`, "\\\x02", `$`, "\x00", `\`, "\x02")
	unmask = strings.NewReplacer("\x00", `$`, "\x01", `"`, "\x02", `\`)
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Parse reads dotenv text, in which a "$" stands for itself. Its errors name a line and quote none, since a line may hold a secret.
//
// The library knows no line numbers, so it is given one entry at a time.
func Parse(text string) ([]Entry, error) {
	var entries []Entry
	var open strings.Builder // the lines of an entry whose quote has not closed
	number, first := 0, 0
	for line := range strings.Lines(lineEnds.Replace(strings.TrimPrefix(text, "\ufeff"))) {
		number++
		if !utf8.ValidString(line) || strings.ContainsAny(line, placeholders) {
			return nil, AtLine(number, errors.New("it is not UTF-8 text; save the file as UTF-8"))
		}
		if open.Len() == 0 {
			first = number
		}
		line = mask.Replace(line)
		open.WriteString(line)
		if number > first && !strings.ContainsAny(line, `"'`) {
			continue
		}
		values, err := godotenv.Unmarshal(open.String() + "\n")
		if err != nil && strings.HasPrefix(err.Error(), "unterminated") {
			continue
		}
		if _, nameless := values[""]; err != nil || nameless {
			return nil, AtLine(first, errors.New(`it is not NAME=value; put a value of several lines in double quotes, and write a " in it as \"`))
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			entries = append(entries, Entry{Name: name, Value: unmask.Replace(values[name]), Line: first})
		}
		open.Reset()
	}
	if open.Len() > 0 {
		return nil, AtLine(first, errors.New("its quote is never closed"))
	}
	return entries, nil
}

// AtLine says where in a file an error is.
func AtLine(number int, err error) error { return fmt.Errorf("line %d: %w", number, err) }
