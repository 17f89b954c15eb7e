package scenario

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

func TestStoredScenariosPassAndNeedNoUpdate(t *testing.T) {
	for release, names := range map[string][]string{
		"86af4b8": {"recorded.yaml", "typed.yaml", "whole.yaml", "terminal.yaml"},
		"7a7c1b5": {"recorded.yaml", "typed.yaml"},
	} {
		dir := t.TempDir()
		check.Must(t, os.CopyFS(dir, os.DirFS("../../../testdata/"+release+"/scenarios")))
		for _, name := range names {
			t.Run(release+"/"+name, func(t *testing.T) {
				f := load(t, filepath.Join(dir, name))
				failures, err := f.Run(t.Context())
				wantPass(t, failures, err)
				changed, failures, err := f.Update(t.Context())
				wantPass(t, failures, err)
				check.Equal(t, "whether an update changes it", changed, false)
			})
		}
	}
}
