package host

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/shellhost/shellhost/host/internal/launch"
	"github.com/shellhost/shellhost/host/internal/sandbox"
)

// CleanCache removes from a Config.CacheDir the caches and the copies of package stores that no
// host is using. It returns how many folders it removed, and how many it left because they are in use.
func CleanCache(dir string) (removed, inUse int, err error) {
	dir = cmp.Or(dir, launch.DefaultCacheDir())
	if dir == "" {
		return 0, 0, errors.New("cannot find the cache directory: set HOME or XDG_CACHE_HOME")
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return 0, 0, err
	}
	return sandbox.Clean(dir)
}

// CleanHomes is CleanCache for the home folders of this user's sandboxes, with all that shells have put there.
func CleanHomes() (removed, inUse int, err error) { return sandbox.CleanHomes(os.Environ()) }
