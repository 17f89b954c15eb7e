package schema_test

import (
	"encoding/json"
	"fmt"

	"github.com/shellhost/shellhost/abi/schema"
)

func Example() {
	var message struct{ Required []string }
	err := json.Unmarshal([]byte(schema.MessageRequest), &message)
	fmt.Println(message.Required, err)
	// Output: [shellId] <nil>
}
