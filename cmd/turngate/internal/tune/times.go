package tune

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// secondsDigits is how many digits a Unix time has in seconds, from September 2001 until 2286. Each finer unit
// adds three, so the number of digits tells the unit.
const secondsDigits = 10

var (
	decimal  = regexp.MustCompile(`^\d+(\.\d+)?$`)
	exponent = regexp.MustCompile(`^\d(\.\d+)?[eE]\+?\d\d?$`)
)

// zoneLayouts are the ways to write an offset. Postgres leaves out the minutes if they are zero.
var zoneLayouts = []string{"Z07:00", "Z07", "Z0700", " Z07:00", " Z0700", " UTC"}

// parseTime reads a Unix time, or a date and time in the order of RFC 3339. It takes one without a zone for UTC.
func parseTime(written string) (at time.Time, zoned bool, err error) {
	const layout = "2006-01-02T15:04:05"
	if exponent.MatchString(written) {
		number, _ := strconv.ParseFloat(written, 64) // The pattern admits only numbers that are in range.
		written = strconv.FormatFloat(number, 'f', -1, 64)
	}
	if decimal.MatchString(written) {
		at, err = parseUnix(written)
		return at, true, err
	}
	standard := strings.ToUpper(written)
	if date, clock, spaced := strings.Cut(standard, " "); spaced && len(date) == len(time.DateOnly) {
		standard = date + "T" + clock
	}
	for _, zone := range zoneLayouts {
		if at, err := time.Parse(layout+zone, standard); err == nil {
			return at.UTC(), true, nil
		}
	}
	if at, err = time.Parse(layout, standard); err != nil {
		return at, false, fmt.Errorf(`"at" is %.40q, which is not a valid time with seconds; write it like "2026-01-31 09:00:00.25+00", or as a Unix time`, written)
	}
	return at, false, nil
}

// parseUnix works on the digits, since a float has too few of them for nanoseconds.
func parseUnix(written string) (time.Time, error) {
	const nanoDigits = 9
	whole, fraction, _ := strings.Cut(written, ".")
	finer := len(whole) - secondsDigits
	if finer < 0 || finer > nanoDigits || finer%3 != 0 || whole[0] == '0' {
		return time.Time{}, fmt.Errorf(`"at" is %.40s, whose unit is unclear; a Unix time has 10 digits in seconds, 13 in milliseconds, 16 in microseconds or 19 in nanoseconds`, written)
	}
	digits := whole + fraction + strings.Repeat("0", nanoDigits)
	seconds, secondsErr := strconv.ParseInt(digits[:secondsDigits], 10, 64)
	nanos, nanosErr := strconv.ParseInt(digits[secondsDigits:secondsDigits+nanoDigits], 10, 64)
	return time.Unix(seconds, nanos).UTC(), cmp.Or(secondsErr, nanosErr)
}
