package sandbox

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/shellhost/shellhost/host/internal/paths"
)

// strayPlaces returns where a scratch folder may go if not in the cache directory, best first.
// The second is in memory, so that on a full disk a shell can still be started to clear it.
func strayPlaces() []string {
	runtime := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid())) // MCP clients strip the variable.
	places := []string{paths.Resolve(os.TempDir())}
	if filepath.IsAbs(runtime) && paths.IsFolder(runtime) {
		places = append(places, paths.Resolve(runtime))
	}
	return slices.Compact(places)
}

// scratchPaths returns where to try to make a scratch folder, in order. inRoot is empty if root is, or if it is full.
func scratchPaths(root string) (inRoot, stray string) {
	id := strings.ToLower(rand.Text()[:10])
	places := strayPlaces()
	roomy := slices.IndexFunc(places, hasRoom)
	if root != "" && (roomy < 0 || hasRoom(root)) {
		inRoot = filepath.Join(root, runs, id)
	}
	return inRoot, filepath.Join(places[max(roomy, 0)], strayPrefix+id)
}

// hasRoom reports whether the few files of a sandbox would fit at path, which need not exist.
func hasRoom(path string) bool {
	const bytes, files = 256 << 10, 64
	var disk syscall.Statfs_t
	for syscall.Statfs(path, &disk) != nil {
		if path == filepath.Dir(path) {
			return true
		}
		path = filepath.Dir(path)
	}
	// A file system that has no limit reports none in all.
	return (disk.Blocks == 0 || disk.Bavail*uint64(disk.Bsize) >= bytes) && (disk.Files == 0 || disk.Ffree >= files)
}
