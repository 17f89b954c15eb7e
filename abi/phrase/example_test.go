package phrase_test

import (
	"fmt"

	"github.com/shellhost/shellhost/abi/phrase"
)

func ExampleClip() {
	fmt.Println(phrase.Clip("déjà vu", 9), phrase.Clip("déjà vu", 8))
	// Output: déjà vu déj...
}

func ExampleNearest() {
	known := []string{"allow", "computeTime"}
	fmt.Println(phrase.Nearest("compute_tme", known))
	fmt.Println(phrase.Nearest("shell", known))
	// Output:
	// computeTime true
	// allow false
}
