// Tracker uses the shell tracker alone, with no plugins or Wasm. It feeds one
// shell, ends another, and lists both.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/shellhost/shellhost/tracker"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	t := tracker.New("reviewer", tracker.Options{})
	defer t.Close()

	server, err := t.Start(ctx, tracker.Command{Line: "sleep 600"})
	if err != nil {
		return err
	}
	sorter, err := t.Start(ctx, tracker.Command{Argv: []string{"sort"}, Input: []byte("pear\napple\n")})
	if err != nil {
		return err
	}
	<-sorter.Done()
	fmt.Printf("%s", sorter.Stdout())

	if err := server.Terminate(ctx); err != nil {
		return err
	}
	for _, shell := range t.List() {
		fmt.Printf("%s: %s\n", shell.Status, shell.Command)
	}
	return nil
}
