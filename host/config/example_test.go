package config_test

import (
	"fmt"
	"log"

	"github.com/shellhost/shellhost/host/config"
)

func ExampleLoad() {
	file, err := config.Load("../../plugins/search/shellhost.yaml")
	if err != nil {
		log.Fatal(err) // It names the file, the line and the mend.
	}
	// file.Host is ready for host.New.
	fmt.Println(file.Host.Plugins[0].Name)
	// Output: search
}
