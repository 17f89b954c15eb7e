package sandbox

import (
	"testing"

	"github.com/shellhost/shellhost/host/internal/sandbox/egress"
	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// This only classifies text: nothing is started, and nothing connects.
func TestWhichEntriesServeMetadata(t *testing.T) {
	for entry, want := range map[string]bool{
		"169.254.0.7": true, "169.254.0.7:8080": true, "[::ffff:169.254.0.7]:80": true, "[64:ff9b::a9fe:7]": true, metadataServers[0]: true,
		"localhost:5432": false, "10.0.0.5:5432": false, "*.example.org": false,
	} {
		rule, err := egress.ParseRule(entry)
		check.Must(t, err)
		check.Equal(t, entry, servesMetadata(rule), want)
	}
}
