package document

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

var unitNames = strings.NewReplacer(
	"milliseconds", "ms", "millisecond", "ms", "msec", "ms", "seconds", "s", "second", "s", "secs", "s", "sec", "s",
	"minutes", "m", "minute", "m", "mins", "m", "min", "m", "hours", "h", "hour", "h", "hrs", "h", "hr", "h")

// ParseDuration reads a positive duration such as 55s, 1m30s or 2 minutes.
// A bare number is refused: it could be seconds or milliseconds.
func ParseDuration(s string) (time.Duration, error) {
	d, err := time.ParseDuration(unitNames.Replace(strings.ToLower(strings.Join(strings.Fields(s), ""))))
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a duration; write a number above 0 and a unit, such as 55s, 300ms or 2m", s)
	}
	return d, nil
}

// ParseBool reads true or false, and also yes, no, on and off.
func ParseBool(s string) (bool, error) {
	word := strings.ToLower(strings.TrimSpace(s))
	if i := slices.Index([]string{"false", "true", "no", "yes", "off", "on"}, word); i >= 0 {
		return i%2 == 1, nil
	}
	return false, fmt.Errorf("%q is not a choice; write false or true", s)
}
