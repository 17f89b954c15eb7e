// Package conformance contains one suite that every guest kit must pass.
//
// Each folder of testdata is the same small plugin, written with one kit. Go's
// is tested by go test, and the others with -tags polyglot. Its tools are:
//
//	echo                  returns its typed arguments, with count 7 and stream stdout by default
//	start, message, list  pass a request to the host, and the decoded reply back
//	run, resume           return a command's status, and the size and FNV-1a hash of each stream
//	everything            sends each request with every field set, and returns the three replies
//	config                returns the setting greeting as text, or fails
//	crash                 panics with "on purpose"
//	folders               returns {workspace, tmp}
//	progress              reports (1, 3, `"één"`), (2.5, no total, no message) and (NaN, Infinity, "unknown"); returns the text "done"
//	image                 runs command and attaches its stdout as image/png; returns the text caption, or fails with "it failed"
//	chart                 attaches "GIF89a" as image/gif and "PNG" as image/png, and returns {"width": 3}, under an
//	                      output schema in which width is a required integer with the description "In pixels."
//	clock                 prints the line "tick é", and returns {now}, in milliseconds since 1970
package conformance
