package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

// Every example must print its output.txt.
func TestExamples(t *testing.T) {
	mains, _ := filepath.Glob("*/main.go")
	if len(mains) == 0 {
		t.Fatal("no examples")
	}
	bin, home := t.TempDir(), t.TempDir()
	if out, err := exec.Command("go", "build", "-o", bin, "./...").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, main := range mains {
		name := filepath.Dir(main)
		t.Run(name, func(t *testing.T) {
			want, err := os.ReadFile(filepath.Join(name, "output.txt"))
			check.Must(t, err)
			example := exec.Command(filepath.Join(bin, name))
			example.Dir, example.Env = home, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
			got, err := example.CombinedOutput()
			if diff := cmp.Diff(string(want), string(got)); err != nil || diff != "" {
				t.Errorf("%v\n%s", err, diff)
			}
		})
	}
}
