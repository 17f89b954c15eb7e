package abi_test

import (
	"fmt"

	"github.com/shellhost/shellhost/abi"
)

func ExampleParseStart() {
	// Types are read as models write them, but names must be right.
	request, _ := abi.ParseStart([]byte(`{"command": "make", "timeout": "5000"}`))
	fmt.Println(request.Command, *request.Timeout)

	_, refusal := abi.ParseStart([]byte(`{"command": "make", "timeOut": 5000}`))
	fmt.Println(refusal.Code, refusal)
	// Output:
	// make 5000
	// invalid unknown field "timeOut"; did you mean "timeout"?
}
