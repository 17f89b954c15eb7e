// Package guest is the raw layer of the Go kit: bytes in, bytes out. It links
// neither encoding/json, fmt nor reflect, which would double a module's size.
//
// Build a plugin with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared
//
// Elsewhere the package compiles, so that a plugin's logic can have ordinary
// unit tests, but there is no host: inputs and replies are empty.
package guest

import "unsafe"

// Input returns the input of the current call.
func Input() []byte { return read(inputOffset(), inputLength()) }

// Output sets the output of the current call to the parts, joined.
func Output(parts ...[]byte) { outputSet(write(parts...)) }

// Fail fails the current call with a message. It returns the code that the
// exported function should return.
func Fail(message string) int32 {
	errorSet(writeString(message))
	return 1
}

// Config returns a value of the plugin's configuration. Extism cannot tell an
// empty value from a missing one.
func Config(key string) (value string, ok bool) {
	name := writeString(key)
	block := configGet(name)
	free(name)
	return string(take(block)), block != 0
}

// Level is the severity of a line of the log.
type Level int

// The levels of Log.
const (
	Debug Level = iota
	Info
	Warn
	Error
)

// Log writes a line to the operator's log.
func Log(level Level, message string) {
	block := writeString(message) // the host frees it
	switch {
	case level <= Debug:
		logDebug(block)
	case level == Info:
		logInfo(block)
	case level == Warn:
		logWarn(block)
	default:
		logError(block)
	}
}

// Start passes a JSON request to shell_start and returns its JSON reply.
func Start(request []byte) []byte { return exchange(shellStart, request) }

// Message passes a JSON request to shell_message and returns its JSON reply.
func Message(request []byte) []byte { return exchange(shellMessage, request) }

// List passes a JSON request to shell_list and returns its JSON reply.
func List(request []byte) []byte { return exchange(shellList, request) }

// Progress passes a JSON report to notify_progress, which only a plugin that calls this imports.
func Progress(report []byte) {
	block, _ := write(report)
	notifyProgress(block)
	free(block)
}

// Refused reports whether a reply is a refusal, without decoding it. The host
// begins every refusal, and no other reply, with its "error" field.
func Refused(reply []byte) bool {
	const prefix = `{"error":`
	return len(reply) >= len(prefix) && string(reply[:len(prefix)]) == prefix
}

func exchange(function func(uint64) uint64, request []byte) []byte {
	block, _ := write(request)
	reply := function(block)
	free(block)
	return take(reply)
}

// take reads a block and frees it: Extism's memory otherwise grows until the call ends.
func take(block uint64) []byte {
	data := read(block, length(block))
	free(block)
	return data
}

func read(offset, size uint64) []byte {
	data := make([]byte, size)
	blockRead(offset, unsafe.Pointer(unsafe.SliceData(data)), uint32(size))
	return data
}

func write(parts ...[]byte) (block, size uint64) {
	for _, part := range parts {
		size += uint64(len(part))
	}
	block = alloc(size)
	offset := block
	for _, part := range parts {
		blockWrite(offset, unsafe.Pointer(unsafe.SliceData(part)), uint32(len(part)))
		offset += uint64(len(part))
	}
	return block, size
}

func writeString(s string) uint64 {
	block, _ := write([]byte(s))
	return block
}
