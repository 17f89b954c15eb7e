package text

import (
	"strings"
	"testing"
)

func TestALongPlainRunEndsAtTheFirstByteThatNeedsCleaning(t *testing.T) {
	// The lengths put that byte, and the characters before it, at and across the ends of the blocks in which a run is scanned.
	for _, unit := range []string{"a", "é", "€", "😀", "a😀\n"} {
		for count := range 1100 / len(unit) {
			run := strings.Repeat(unit, count)
			for fault, inRaw := range map[string]bool{"\x1b": false, "\r": false, "\b": false, "\x00": false, "\xff": true, "\x80\x80\x80\x80": true, "\xf0\x9f": true} {
				raw := []byte(run + fault + run)
				wantRaw := len(raw)
				if inRaw {
					wantRaw = len(run)
				}
				if text, raw := NewCleaner(Text, 0).plain(raw), NewCleaner(Raw, 0).plain(raw); text != len(run) || raw != wantRaw {
					t.Fatalf("%d times %q, then %q: %d bytes are plain as text and %d as raw", count, unit, fault, text, raw)
				}
			}
		}
	}
}
