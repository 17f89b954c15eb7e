package templates_test

import (
	"fmt"
	"io/fs"

	"github.com/shellhost/shellhost/plugins/templates"
)

func Example() {
	fmt.Println(fs.Glob(templates.FS, "c/*.c"))
	// Output: [c/plugin.c] <nil>
}
