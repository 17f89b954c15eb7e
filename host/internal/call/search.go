package call

import (
	"context"
	"fmt"
	"strings"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/translate"
	"github.com/shellhost/shellhost/tracker"
)

// search puts the lines that match the message's query in the reply.
func (c *call) search(ctx context.Context, m *message, reply *abi.ShellReply) *abi.Refusal {
	working, cancel := context.WithTimeout(ctx, c.workTime(&m.Options))
	defer cancel()
	found := m.shell.Find(working, m.query)
	if err := ctx.Err(); err != nil {
		return translate.Refusal(err)
	}
	reply.MatchCount = &found.Count
	reply.Matches = translateMatches(found.Matches)
	omit(reply, found.Lost)
	omit(reply, found.Left)
	if len(found.Lost) > 0 {
		translate.Warn(reply, "matchCount covers only the output that is still retained, and omitted has the rest")
	}
	if len(found.Left) > 0 {
		reply.More = true
		reply.NextOffset = &found.Left[0].Offset
		translate.Warn(reply, "search ran out of time, so matchCount covers only a part of the output: search again "+howToGoOn(found.Left)+
			", and if that gets no further, raise timeout or simplify the pattern")
	}
	return nil
}

func translateMatches(found []tracker.Match) []abi.Match {
	matches := make([]abi.Match, len(found))
	for i, match := range found {
		matches[i] = abi.Match{Stream: abi.Stream(match.Stream.String()), Line: match.Line, Offset: match.Offset, Text: match.Text}
	}
	return matches
}

func howToGoOn(left []tracker.Range) string {
	var steps []string
	for _, r := range left {
		steps = append(steps, fmt.Sprintf("with stream %s and offset %d", r.Stream, r.Offset))
	}
	return strings.Join(steps, " and then ")
}
