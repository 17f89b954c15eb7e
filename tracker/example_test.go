package tracker_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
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

func ExampleShell_Wait() {
	t := tracker.New("reviewer", tracker.Options{})
	defer t.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	sh, err := t.Start(ctx, tracker.Command{Line: "exit 3"})
	if err != nil {
		log.Fatal(err)
	}
	state, err := sh.Wait(ctx)
	if err != nil {
		log.Fatal(err) // The minute is over, and the shell still runs.
	}
	fmt.Println(state.Status, state.Exit.Code)
	// Output: error 3
}

func ExampleShell_Follow() {
	ctx, t := context.Background(), tracker.New("reviewer", tracker.Options{})
	defer t.Close()
	build, err := t.Start(ctx, tracker.Command{Line: "echo compiling; echo linking"})
	if err != nil {
		log.Fatal(err)
	}
	output := build.Follow(ctx, tracker.Stdout)
	defer output.Close()
	for {
		_, err := io.Copy(os.Stdout, output)
		if gap, ok := errors.AsType[*tracker.GapError](err); ok {
			fmt.Printf("[%d bytes lost]\n", gap.Bytes)
			continue
		} else if err != nil {
			log.Fatal(err)
		}
		break
	}
	// Output:
	// compiling
	// linking
}

func ExampleShell_StopWithin() {
	ctx, t := context.Background(), tracker.New("reviewer", tracker.Options{})
	defer t.Close()
	server, err := t.Start(ctx, tracker.Command{Line: "trap 'echo saved; exit' TERM; echo ready; while :; do sleep 0.1; done"})
	if err != nil {
		log.Fatal(err)
	}
	_, _ = server.NewReader().Wait(ctx, tracker.Until{Output: true, Timeout: time.Minute})
	server.StopWithin(30 * time.Second)
	state, _ := server.Wait(ctx) // Terminate would cut the 30 seconds short.
	fmt.Printf("%s%s\n", server.Stdout(), state.Status)
	// Output:
	// ready
	// saved
	// terminated
}

func ExampleTracker_Subscribe() {
	t := tracker.New("reviewer", tracker.Options{})
	defer t.Close()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel() // This ends the subscription.
	events := t.Subscribe(ctx)
	sh, err := t.Start(ctx, tracker.Command{Line: `printf 'Name? '; read name; echo "Hello, $name"`})
	if err != nil {
		log.Fatal(err)
	}
	for e := range events {
		switch e.Kind {
		case tracker.EventOutput:
			fmt.Printf("%s", e.Output)
		case tracker.EventWaiting:
			fmt.Fprintln(sh, "world")
		case tracker.EventMissed:
			fmt.Printf("[%d events missed]\n", e.Missed)
		case tracker.EventExit:
			fmt.Println(e.Shell.Status)
			return
		}
	}
	// Output:
	// Name? Hello, world
	// completed
}

func ExampleTracker_Observe() {
	ctx, t := context.Background(), tracker.New("reviewer", tracker.Options{})
	defer t.Close()
	stop := t.Observe(func(e tracker.Event) { fmt.Println(e.Kind, e.Shell.Command) })
	defer stop()
	sh, err := t.Start(ctx, tracker.Command{Line: "true"})
	if err != nil {
		log.Fatal(err)
	}
	_, _ = sh.Wait(ctx)
	fmt.Println("Wait has returned")
	// Output:
	// start true
	// exit true
	// Wait has returned
}

// Find searches all that is retained, whatever has been read.
func ExampleShell_Find() {
	shells := tracker.New("agent", tracker.Options{})
	defer shells.Close()
	shell, err := shells.Start(context.Background(), tracker.Command{Line: "echo ok; echo 'FAIL: TestAdd'; echo ok"})
	if err != nil {
		fmt.Println(err)
		return
	}
	<-shell.Done()
	for _, m := range shell.Find(context.Background(), tracker.Query{Pattern: regexp.MustCompile("FAIL")}).Matches {
		fmt.Println(m.Stream, m.Line, m.Text)
	}
	// Output: stdout 2 FAIL: TestAdd
}
