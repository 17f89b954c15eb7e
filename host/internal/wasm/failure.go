package wasm

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/shellhost/shellhost/abi/phrase"
)

const (
	maxCause  = 2 << 10 // bytes of a plugin's own words in an error
	maxFrames = 8       // of a trap's stack trace
)

// explain adds what the instance knows to the cause of a failure, for the
// plugin's caller or author to act on.
func (in *instance) explain(cause string) error {
	if exit, ok := errors.AsType[exitError](in.aborted); ok {
		cause = exit.Error()
	} else if in.aborted != nil {
		return in.aborted
	}
	if words := in.console.crashMessage(); words != "" {
		cause += "; it printed: " + words
	}
	if in.memory.refused {
		return fmt.Errorf("%w; it then %s", in.memory.exhausted(), cause)
	}
	return errors.New(cause)
}

// describe shortens wazero's report of a trap.
func describe(trap error) string {
	message, frames, stackOverflow := splitTrap(trap)
	if stackOverflow {
		go debug.FreeOSMemory() // wazero grew the stack on the Go heap, whatever the memory limit.
	}
	text := "trapped: " + phrase.Clip(message, maxCause)
	separator := ", in "
	for _, frame := range frames[:min(len(frames), maxFrames)] {
		text, separator = text+separator+phrase.Clip(frame, maxCause/maxFrames), " < "
	}
	return text
}
