package jsontext

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"
)

// PlacedError is a fault in JSON, and where it is.
type PlacedError struct {
	// Offset counts bytes from 0. Line and Column count from 1, and Column counts characters.
	Offset, Line, Column int
	Cause                error
}

func (e *PlacedError) Error() string {
	return fmt.Sprintf("%v, at line %d, column %d", e.Cause, e.Line, e.Column)
}

// At places a fault at an offset in data.
func At(data []byte, offset int, cause error) error {
	before := data[:offset]
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	return &PlacedError{Offset: offset, Line: bytes.Count(before, []byte("\n")) + 1, Column: utf8.RuneCount(line) + 1, Cause: cause}
}

// Check returns nil for valid JSON, and otherwise a [*PlacedError].
func Check(data []byte) error {
	if json.Valid(data) {
		return nil
	}
	err := json.Unmarshal(data, new(json.RawMessage))
	offset := len(data)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = max(int(syntax.Offset)-1, 0)
	}
	return At(data, offset, err)
}

// PlainNumber spells a whole number such as 1200.0 or 1.2e3 with digits alone. It returns any other text as it is.
func PlainNumber(text string) string {
	const longest, largest = 64, 1e20 // These keep the exact arithmetic cheap.
	rough, err := strconv.ParseFloat(text, 64)
	if err != nil || len(text) > longest || !json.Valid([]byte(text)) || math.Abs(rough) > largest {
		return text
	}
	if math.Abs(rough) < 1 {
		if mantissa, _, _ := strings.Cut(strings.ToLower(text), "e"); strings.Trim(mantissa, "-0.") == "" {
			return "0"
		}
		return text
	}
	if exact, ok := new(big.Rat).SetString(text); ok && exact.IsInt() {
		return exact.Num().String()
	}
	return text
}
