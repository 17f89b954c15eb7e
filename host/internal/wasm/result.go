package wasm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/abi/phrase"
)

// Result is what a tool returned.
type Result struct {
	// Content is an array of well-formed MCP content blocks, or nil if the plugin gave none.
	Content json.RawMessage `json:"content"`
	// StructuredContent is an object, or nil.
	StructuredContent json.RawMessage `json:"structuredContent"`
	IsError           bool            `json:"isError"`
}

func parseResult(output []byte) (*Result, error) {
	var r Result
	if err := decode(validUTF8(output), &r); err != nil {
		return nil, err
	}
	if r.StructuredContent != nil && r.StructuredContent[0] != '{' {
		return nil, errors.New("structuredContent must be an object")
	}
	if r.Content == nil {
		if r.StructuredContent == nil && !hasResultField(output) {
			return nil, fmt.Errorf(`%s has none of a result's fields; reply {"structuredContent":{...}} with an object, `+
				`or {"content":[{"type":"text","text":"..."}]}, and add "isError":true to a failure`, phrase.Clip(string(bytes.TrimSpace(output)), 100))
		}
		return &r, nil
	}
	var blocks []json.RawMessage
	if json.Unmarshal(r.Content, &blocks) != nil {
		return nil, errors.New("content must be an array")
	}
	for i, text := range blocks {
		if err := checkBlock(text); err != nil {
			return nil, fmt.Errorf("content[%d]: %w", i, err)
		}
	}
	if len(blocks) == 0 && r.StructuredContent != nil {
		r.Content = nil // Kits that cannot leave a field out send it empty.
	}
	return &r, nil
}

// hasResultField counts a field that is null, which is how some kits send an empty result.
func hasResultField(output []byte) bool {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(output, &members) // It has been decoded before.
	return members["content"] != nil || members["structuredContent"] != nil || members["isError"] != nil
}

// Code returns the code with which the plugin refused, or "" if it gave none.
func (r *Result) Code() abi.Code {
	var refusal abi.Refusal
	if !r.IsError || decode(r.StructuredContent, &refusal) != nil {
		return ""
	}
	return refusal.Code
}

// contentBlock has the fields of every kind of block, so that decoding checks their types.
type contentBlock struct {
	Type     string          `json:"type"`
	Text     json.RawMessage `json:"text"` // may be large, so it is not unquoted
	Data     *[]byte         `json:"data"`
	MIMEType string          `json:"mimeType"`

	URI         string `json:"uri"`
	Name        string `json:"name"`
	Title       string `json:"title"`
	Description string `json:"description"`
	Size        int64  `json:"size"`

	Resource struct {
		URI      string  `json:"uri"`
		MIMEType string  `json:"mimeType"`
		Text     *string `json:"text"`
		Blob     *[]byte `json:"blob"`
	} `json:"resource"`
	Annotations struct {
		Audience     []string `json:"audience"`
		Priority     float64  `json:"priority"`
		LastModified string   `json:"lastModified"`
	} `json:"annotations"`
	Meta map[string]any `json:"_meta"`
}

func checkBlock(text []byte) error {
	var b contentBlock
	if err := decode(text, &b); err != nil {
		return err
	}
	var whole bool
	var needs string
	switch b.Type {
	case "text":
		whole = b.Text != nil
		needs = "text"
	case "image", "audio":
		whole = b.Data != nil && b.MIMEType != ""
		needs = "data and mimeType"
	case "resource_link":
		whole = b.URI != "" && b.Name != ""
		needs = "uri and name"
	case "resource":
		whole = b.Resource.URI != "" && (b.Resource.Text != nil || b.Resource.Blob != nil)
		needs = "a resource with uri, and text or blob"
	default:
		return fmt.Errorf("the type %.100q is none of text, image, audio, resource_link and resource", b.Type)
	}
	switch {
	case !whole:
		return fmt.Errorf("a block of type %s needs %s", b.Type, needs)
	case b.Text != nil && b.Text[0] != '"':
		return errors.New("text must be a string")
	}
	return nil
}
