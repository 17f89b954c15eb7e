// Package schema provides the JSON Schemas of the ABI's requests and replies, which
// are generated from package abi. It stands apart from that package so that a plugin
// can use them without linking encoding/json, which doubles the size of a Go module.
package schema

import _ "embed"

// The schemas, as JSON text. Those of the replies admit refusals too.
var (
	//go:embed start-request.json
	StartRequest string
	//go:embed message-request.json
	MessageRequest string
	//go:embed list-request.json
	ListRequest string
	//go:embed shell-reply.json
	ShellReply string
	//go:embed list-reply.json
	ListReply string
)
