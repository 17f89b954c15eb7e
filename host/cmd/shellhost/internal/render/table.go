package render

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host"
	"github.com/shellhost/shellhost/host/cmd/shellhost/internal/control"
)

// The columns of the table of shells.
const (
	colID = iota
	colClient
	colPlugin
	colStatus
	colInput
	colAge
	colCommand
	columns
)

const (
	gap        = "  "
	shortID    = 8
	minCommand = 16
)

// Select Graphic Rendition parameters.
const (
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

type cell struct{ text, style string }

// Shells lays out shells for a person to read. With raw, commands are not escaped.
func Shells(shells []control.Shell, now time.Time, s Screen, raw bool) string {
	var header [columns]cell
	for i, title := range [columns]string{"ID", "CLIENT", "PLUGIN", "STATUS", "INPUT", "AGE", "COMMAND"} {
		header[i] = cell{title, bold}
	}
	rows := [][columns]cell{header}
	idLength := distinctPrefix(shells)
	for _, shell := range shells {
		row := [columns]cell{
			colID:      {text: Line(shell.ID[:min(idLength, len(shell.ID))])},
			colClient:  {text: Line(shell.Client)},
			colPlugin:  {text: Line(shell.Plugin)},
			colStatus:  statusCell(shell),
			colInput:   {"-", faint},
			colAge:     {text: age(shell.StartTime, now)},
			colCommand: {text: Line(shell.Command)},
		}
		if shell.WaitingForInput {
			row[colInput] = cell{"waiting", yellow}
		}
		if raw {
			row[colCommand].text = shell.Command
		}
		rows = append(rows, row)
	}

	widths := fit(rows, s.width)
	var table strings.Builder
	for _, row := range rows {
		var line strings.Builder
		for i, c := range row {
			if widths[i] == 0 {
				continue
			}
			c.text = s.cut(c.text, widths[i])
			padding := strings.Repeat(" ", widths[i]-ansi.StringWidth(c.text)) + gap
			if s.colour && c.style != "" {
				c.text = "\x1b[" + c.style + "m" + c.text + "\x1b[0m"
			}
			line.WriteString(c.text)
			if i != colCommand {
				line.WriteString(padding)
			}
		}
		table.WriteString(s.cut(line.String(), s.width) + "\n")
	}
	return table.String()
}

// cut shortens text to a width, unless the screen has no bound.
func (s Screen) cut(text string, width int) string {
	if s.width == 0 {
		return text
	}
	return ansi.Truncate(text, width, "…")
}

// fit returns each column's width. To leave room for the command on a narrow
// screen, it first shortens names and then drops columns, least useful first.
func fit(rows [][columns]cell, screenWidth int) (widths [columns]int) {
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], ansi.StringWidth(c.text))
		}
	}
	if screenWidth == 0 {
		return widths
	}
	room := func() int {
		left := screenWidth
		for _, width := range widths[:colCommand] {
			if width > 0 {
				left -= width + len(gap)
			}
		}
		return left
	}
	steps := []struct{ column, most int }{{colClient, 10}, {colPlugin, 10}, {colPlugin, 0}, {colAge, 0}, {colClient, 0}, {colInput, 0}}
	for _, step := range steps {
		if room() < min(minCommand, widths[colCommand]) {
			widths[step.column] = min(widths[step.column], step.most)
		}
	}
	widths[colCommand] = max(room(), 1)
	return widths
}

// distinctPrefix returns how much of each id tells it from the others.
func distinctPrefix(shells []control.Shell) int {
	const whole = 36
	for length := shortID; length < whole; length++ {
		seen := map[string]bool{}
		for _, shell := range shells {
			seen[shell.ID[:min(length, len(shell.ID))]] = true
		}
		if len(seen) == len(shells) {
			return length
		}
	}
	return whole
}

func statusCell(shell control.Shell) cell {
	c := cell{Line(string(shell.Status)), faint}
	if shell.Status == abi.StatusError {
		c.style = red
		if shell.ExitCode != nil {
			c.text += fmt.Sprintf(" (%d)", *shell.ExitCode)
		} else if shell.Signal != "" {
			c.text += fmt.Sprintf(" (%s)", Line(shell.Signal))
		}
	}
	if shell.Background > 0 {
		c.text += fmt.Sprintf(" +%d", shell.Background)
	}
	if shell.Live() {
		c.style = green
	}
	return c
}

// age says how long ago start was, in its one or two largest units.
func age(start string, now time.Time) string {
	began, err := time.Parse(abi.TimeLayout, start)
	if err != nil {
		return "?"
	}
	s := max(int(now.Sub(began).Seconds()), 0)
	switch {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case s < 86400:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	}
	return fmt.Sprintf("%dd%02dh", s/86400, s/3600%24)
}

// Tools prints each tool's name, and the first sentence of its description.
func Tools(w io.Writer, tools []host.Tool) error {
	var table strings.Builder
	aligned := tabwriter.NewWriter(&table, 0, 0, len(gap), ' ', 0)
	for _, tool := range tools {
		first, _, _ := strings.Cut(strings.TrimSpace(tool.Description), "\n")
		first, _, _ = strings.Cut(first, ". ")
		fmt.Fprintf(aligned, "%s\t%s\n", Line(tool.Name), Line(strings.TrimSuffix(first, ".")))
	}
	aligned.Flush()
	s := ScreenOf(w)
	for line := range strings.Lines(table.String()) {
		if _, err := fmt.Fprintln(w, s.cut(strings.TrimRight(line, " \n"), s.width)); err != nil {
			return err
		}
	}
	return nil
}
