package tracker_test

import (
	"context"
	"fmt"
	"log"
	"regexp"
	"time"

	"github.com/shellhost/shellhost/tracker"
)

func Example() {
	t := tracker.New("reviewer", tracker.Options{})
	defer t.Close()
	sh, err := t.Start(context.Background(), tracker.Command{Line: "echo hello; exit 3"})
	if err != nil {
		log.Fatal(err) // It could not be started. A command that fails is no error.
	}
	<-sh.Done()
	fmt.Printf("%sexit code %d\n", sh.Stdout(), sh.Snapshot().Exit.Code)
	// Output:
	// hello
	// exit code 3
}

func ExampleReader_Wait() {
	ctx, t := context.Background(), tracker.New("reviewer", tracker.Options{})
	defer t.Close() // This ends the server, and all that it started.
	server, err := t.Start(ctx, tracker.Command{Line: "echo ready; sleep 300"})
	if err != nil {
		log.Fatal(err)
	}
	reader := server.NewReader()
	outcome, _ := reader.Wait(ctx, tracker.Until{Pattern: regexp.MustCompile("ready\n"), Timeout: time.Minute})
	out, _ := reader.Read(tracker.View{})
	fmt.Printf("%s: %s", outcome.Status, out.Stdout)
	// Output: running: ready
}
