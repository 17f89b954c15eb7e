//go:build !linux

package output

import "os"

func createUnlinked(dir string) (*os.File, error) { return createAndUnlink(dir) }

// punchHole does nothing here, so an unused block stays on the disk until it is used again or the file is closed.
func punchHole(*os.File, int64, int64) {}
