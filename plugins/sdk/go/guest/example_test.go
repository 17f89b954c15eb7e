package guest_test

import "github.com/shellhost/shellhost/plugins/sdk/go/guest"

// This is the body of a call_tool export that answers every call with the list of shells.
func Example() {
	reply := guest.List([]byte("{}"))
	if guest.Refused(reply) {
		guest.Fail(string(reply))
		return
	}
	guest.Output([]byte(`{"structuredContent":`), reply, []byte("}"))
}
