package main

import (
	"os"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	files, err := generate("../..")
	check.Must(t, err)
	for path, want := range files {
		got, err := os.ReadFile(path)
		check.Must(t, err)
		check.Equal(t, path+" is stale; run task generate", string(got), string(want))
	}
}
