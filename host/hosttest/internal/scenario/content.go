package scenario

import (
	"encoding/base64"
	"errors"
	"strings"

	"github.com/shellhost/shellhost/host/internal/bounded"
	"github.com/shellhost/shellhost/host/internal/document"
)

// maxBytes bounds all the files, input and output of one scenario.
const maxBytes = 1 << 30

// A content is a text and how often it is repeated. It is written out only
// when its scenario is played, since a run reads every scenario first.
type content struct {
	text   string
	repeat int
}

func (c content) String() string { return strings.Repeat(c.text, c.repeat) }

func (d *decoder) bytes(v *document.Value) content {
	if v == nil || d.size > maxBytes {
		return content{}
	}
	c, err := d.content(v)
	d.size += int64(len(c.text)) * int64(max(c.repeat, 1))
	if d.size > maxBytes {
		err = errors.New("with this, the scenario's files, input and output come to more than 1 GiB, which is the limit; split it")
	}
	if err != nil {
		d.fail(v, "%v", err)
	}
	if c.repeat == 0 {
		return content{}
	}
	return c
}

func (d *decoder) content(v *document.Value) (c content, err error) {
	if v.Kind != document.Map {
		return content{d.text(v), 1}, nil
	}
	if !d.object(v, "bytes (put JSON text in quotes)", "text", "base64", "file", "repeat") {
		return c, nil
	}
	sources := len(v.Keys)
	c.repeat = 1
	if count := v.Get("repeat"); count != nil {
		c.repeat = d.integer(count, "repeat", 0, maxBytes)
		sources = sources - 1
	}
	switch {
	case sources != 1:
		err = errors.New("give one of text, base64 and file")
	case v.Get("base64") != nil:
		var data []byte
		data, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(d.text(v.Get("base64"))), ""))
		c.text = string(data)
	case v.Get("file") == nil:
		c.text = d.text(v.Get("text"))
	case len(d.errors) == 0: // Stop reading after a mistake, or many endless files would each be read up to the limit.
		c.text, err = d.fixture(d.file(v.Get("file")))
	}
	return c, err
}

func (d *decoder) fixture(path string) (string, error) {
	if text, ok := d.fixtures[path]; ok {
		return text, nil
	}
	data, err := bounded.ReadFile(path, "a scenario's fixture", maxBytes)
	d.fixtures[path] = string(data)
	return d.fixtures[path], err
}
