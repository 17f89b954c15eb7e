package wasm

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/shellhost/shellhost/abi/phrase"
)

const (
	maxCause  = 2 << 10 // bytes of a plugin's own words in an error
	maxFrames = 8       // of a trap's stack trace
	maxFrame  = maxCause / maxFrames
)

// explain adds what the instance knows to the cause of a failure, for the
// plugin's caller or author to act on.
func (in *instance) explain(cause string) error {
	if words := in.console.crashMessage(); words != "" {
		cause += "; it printed: " + words
	}
	return in.blameMemory(cause)
}

// explainTrap is explain for a guest that did not return. What it printed last comes first, as that names the cause.
func (in *instance) explainTrap(trap error) error {
	var end string
	if exit, ok := errors.AsType[exitError](in.aborted); ok {
		end = exit.Error()
	} else if in.aborted != nil {
		return in.aborted
	} else {
		end = describe(trap)
	}
	if words := in.console.crashMessage(); words != "" {
		end = "printed: " + words + "; it then " + end
	}
	return in.blameMemory(end)
}

func (in *instance) blameMemory(cause string) error {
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
	frames = slices.DeleteFunc(frames, isGoRuntime) // A panic takes half a dozen of them.
	for _, frame := range frames[:min(len(frames), maxFrames)] {
		text += separator + phrase.Clip(frame, maxFrame)
		separator = " < "
	}
	return text
}
