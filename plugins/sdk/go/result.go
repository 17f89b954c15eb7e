package shellhost

import (
	"encoding/json"
	"errors"
)

// images are the content blocks that the present call has attached.
var images []any

// AttachImage adds an image to the result of the present call, after its text, even if the tool
// then fails. The type is one such as "image/png". A tool with nothing else to say returns "".
func AttachImage(mimeType string, data []byte) {
	images = append(images, map[string]any{"type": "image", "mimeType": mimeType, "data": append([]byte{}, data...)})
}

// content returns the blocks of a result that has this text.
func content(text string) []any {
	if text == "" && len(images) > 0 {
		return images
	}
	return append([]any{map[string]string{"type": "text", "text": text}}, images...)
}

func success(out any, hasSchema bool) ([]byte, error) {
	if text, ok := out.(string); ok {
		return marshal(map[string]any{"content": content(text)})
	}
	switch data, err := marshal(out); {
	case err != nil:
		return nil, err
	case data[0] == '{' && len(images) > 0:
		return marshal(map[string]any{"structuredContent": json.RawMessage(data), "content": content(string(data))})
	case data[0] == '{':
		// Joined by hand, because encoding a RawMessage scans it all again.
		return append(append([]byte(`{"structuredContent":`), data...), '}'), nil
	case hasSchema:
		return failure(errors.New("the tool has an output schema, but returned no object"))
	default:
		return marshal(map[string]any{"content": content(string(data))})
	}
}

func failure(err error) ([]byte, error) {
	result := Refusal{Message: err.Error(), Code: "failed"}
	var refusal *Refusal
	var unfinished *UnfinishedError
	var gap *GapError
	switch {
	case errors.As(err, &refusal):
		result.Code = refusal.Code
		result.ShellID = refusal.ShellID
		result.ApprovalID = refusal.ApprovalID
	case errors.As(err, &unfinished):
		result.Code = "unfinished"
		result.ShellID = unfinished.ShellID
	case errors.As(err, &gap):
		result.Code, result.ShellID = "output_lost", gap.ShellID
	}
	answer := map[string]any{"structuredContent": result, "isError": true}
	if len(images) > 0 {
		text, _ := marshal(result) // Strings always encode.
		answer["content"] = content(string(text))
	}
	return marshal(answer)
}
