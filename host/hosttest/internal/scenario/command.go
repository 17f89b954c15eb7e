package scenario

import (
	"syscall"

	"github.com/shellhost/shellhost/host/hosttest/internal/script"
	"github.com/shellhost/shellhost/host/internal/document"
)

// maxLine bounds the line that a command expects.
const maxLine = 1 << 20

func (d *decoder) command(v *document.Value) *script.Command {
	c := &script.Command{Where: d.where(v)}
	if !v.Absent() && !d.object(v, "a command", "run", "cwd", "env", "script", "stdout", "stderr", "exit", "ignore", "echoes", "fail") {
		return c
	}
	d.run(c, v.Get("run"))
	if c.Line == "" && len(c.Argv) == 0 {
		d.fail(v, "a command needs run: the line, or the list of words, that the plugin asks for")
	}
	c.Dir = d.text(v.Get("cwd"))
	c.Fail = d.text(v.Get("fail"))
	c.Echoes = d.boolean(v.Get("echoes"))
	if env := v.Get("env"); d.isMap(env, "env") {
		c.Env = map[string]string{}
		for i, name := range env.Keys {
			c.Env[name.Text] = d.text(env.Items[i])
		}
	}
	for _, name := range list(v.Get("ignore")) {
		c.Ignore = append(c.Ignore, d.catchable(name))
	}
	for _, item := range list(v.Get("script")) {
		d.scripted(c, item)
	}
	for _, verb := range []script.Verb{script.Stdout, script.Stderr, script.Exit} {
		if value := v.Get(string(verb)); value != nil {
			d.action(c, verb, value)
		}
	}
	return c
}

// run reads a command's line, or the list of its words.
func (d *decoder) run(c *script.Command, v *document.Value) {
	if v == nil || v.Kind != document.List {
		c.Line = d.line(v)
		return
	}
	for _, word := range v.Items {
		c.Argv = append(c.Argv, d.text(word))
	}
}

// scripted reads one item of a script.
func (d *decoder) scripted(c *script.Command, item *document.Value) {
	if !d.object(item, "an action", "stdout", "stderr", "sleep", "stdin", "eof", "signal", "listen", "hang", "exit", "die", "reading") {
		return
	}
	reading := item.Get("reading")
	if reading != nil {
		item = item.Clone().Set("reading", nil)
	}
	if len(item.Keys) != 1 {
		d.fail(item, "an action has one key, and perhaps reading: begin each with a dash")
		return
	}
	d.action(c, script.Verb(item.Keys[0].Text), item.Items[0])
	if a := &c.Actions[len(c.Actions)-1]; reading != nil && a.Blocks() {
		*a = a.WithReading(d.boolean(reading))
	} else if reading != nil {
		d.fail(reading, "reading goes with an action that blocks: sleep, stdin, eof, signal or hang")
	}
}

// line returns a command line that can be split into words cheaply.
func (d *decoder) line(v *document.Value) string {
	line := d.text(v)
	if len(line) > maxLine {
		d.fail(v, "this line is past the limit of %d MiB; write it as a list of words", maxLine>>20)
	} else if err := script.CheckLine(line); err != nil {
		d.fail(v, "%v", err)
	}
	return line
}

func (d *decoder) catchable(v *document.Value) syscall.Signal {
	sig := d.signal(v)
	if sig == syscall.SIGKILL {
		d.fail(v, "no process survives SIGKILL; write hang: true to wait for it")
	}
	return sig
}

func (d *decoder) action(c *script.Command, verb script.Verb, v *document.Value) {
	if n := len(c.Actions); n > 0 && c.Actions[n-1].Final() {
		d.fail(v, "%s can never happen: it comes after %s", verb, c.Actions[n-1].Verb)
	} else if c.Fail != "" {
		d.fail(v, "%s can never happen: with fail, the command does not start", verb)
	}
	a := script.Action{Verb: verb, Where: d.where(v)}
	switch verb {
	case script.Stdout, script.Stderr, script.Stdin:
		data := d.bytes(v)
		a.Data = data.text
		a.Repeat = data.repeat
	case script.Sleep:
		a.Duration = d.duration(v)
	case script.Signal:
		a.Signal = d.catchable(v)
	case script.Die:
		a.Signal = d.signal(v)
	case script.Listen:
		a.Number = d.integer(v, "listen", 1, 65535)
	case script.Exit:
		a.Number = d.integer(v, "exit", 0, 255)
	case script.EOF, script.Hang:
		if !d.boolean(v) {
			d.fail(v, "write %s: true, or leave the action out", verb)
		}
	}
	c.Actions = append(c.Actions, a)
}
