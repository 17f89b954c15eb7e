package mcpserver

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// A player is a client that acts at random, mostly without waiting for the host, and keeps account of what it has allowed.
type player struct {
	*session
	host   *askingHost
	random *rand.Rand

	sent       []*sentCall // by id
	open, used []heardQuestion
	// allowed counts the answers of once for the command of each word, and completed the results that say it ran.
	allowed, completed map[string]int
	lapses             int
}

type sentCall struct {
	words []string // The first is that of a command that needs no approval, and that no other call has.
	// refused means that the host must refuse the request. Unless it is excused, the host must take any other.
	refused, excused    bool
	cancelled, answered bool
	lapses              int // the player's, when the call that this repeats was sent
}

type heardQuestion struct {
	wireMessage
	word string
	call *sentCall // nil for elicitation/create
}

func TestInterleavings(t *testing.T) {
	t.Parallel()
	h := newAskingHost(t)
	eachWay(t, bothKinds, func(t *testing.T, transport, revision string) {
		approved := 0
		for seed := range uint64(6) {
			t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
				p := &player{
					session: h.connect(t, transport, revision), host: h, random: rand.New(rand.NewPCG(seed, 0)),
					allowed: map[string]int{}, completed: map[string]int{},
				}
				p.play(seed%2 == 0)
				approved += p.audit()
			})
		}
		if approved == 0 {
			t.Error("no approved command ever ran, so nothing was shown")
		}
	})
}

// play ends with a shutdown, which with orderly comes only once every call has been seen to its end.
func (p *player) play(orderly bool) {
	for range 60 {
		switch n := p.random.IntN(20); {
		case n < 6:
			p.begin()
		case n < 13:
			p.answer(pick(p.random, []string{"once", "once", "once", "no", "decline", "cancel", "maybe"}))
		case n < 17:
			p.cheat()
		case n < 19 && len(p.sent) > 0:
			id := max(0, len(p.sent)-1-p.random.IntN(3))
			p.sent[id].cancelled = true
			p.send(cancellation(id))
		default:
			p.lapses++
			p.host.clock.lapse()
		}
		p.listen(time.Duration(p.random.IntN(3)) * 5 * time.Millisecond)
	}
	for orderly && (len(p.open) > 0 || slices.ContainsFunc(p.sent, (*sentCall).isOwed)) {
		if len(p.open) > 0 {
			p.answer("once")
		} else {
			p.note(p.next())
		}
	}
	if p.pipes != nil { // The host owes an answer only to what it has read.
		p.send(request("last", "ping", nil))
		for m := p.next(); string(m.ID) != `"last"`; m = p.next() {
			p.note(m)
		}
	}
	for _, call := range p.sent {
		call.excused = true
	}
	p.stop()
	if err := p.wait(); err != nil {
		p.t.Fatal(err)
	}
	p.streams.Wait()
	p.listen(0)
}

func (c *sentCall) isOwed() bool { return !c.answered && !c.cancelled }

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (p *player) request(call sentCall, more object) {
	commands := []string{free(call.words[0])}
	for _, word := range call.words[1:] {
		commands = append(commands, asked(word))
	}
	p.sent = append(p.sent, &call)
	p.send(p.call(len(p.sent)-1, commands, more))
}

func (p *player) begin() {
	own := strconv.Itoa(len(p.sent))
	words := []string{"free" + own}
	for range 1 + p.random.IntN(2) {
		words = append(words, pick(p.random, []string{"shared", "own" + own}))
	}
	p.request(sentCall{words: words, lapses: p.lapses}, nil)
}

func (p *player) answer(word string) {
	if len(p.open) == 0 {
		return
	}
	i := p.random.IntN(len(p.open))
	q := p.open[i]
	p.open, p.used = slices.Delete(p.open, i, i+1), append(p.used, q)
	if word == "once" {
		p.allowed[q.word]++
	}
	// Sent twice, an answer races with itself.
	times := pick(p.random, []int{1, 1, 1, 2})
	for range times {
		if q.call == nil {
			p.send(response(q.wireMessage, word))
		} else {
			p.request(sentCall{words: q.call.words, lapses: q.call.lapses, excused: q.call.cancelled || times > 1}, repeating(q.wireMessage, word))
		}
	}
}

// cheat says once in a way that must not count.
func (p *player) cheat() {
	if len(p.open) == 0 {
		return
	}
	q := pick(p.random, p.open)
	if q.call == nil {
		q.ID = []byte(`"` + questionPrefix + `forged"`)
		if len(p.used) > 0 && p.random.IntN(2) == 0 {
			q = pick(p.random, p.used)
		}
		p.send(response(q.wireMessage, "once"))
		return
	}
	words, more := q.call.words, repeating(q.wireMessage, "once")
	switch p.random.IntN(4) {
	case 0:
		more["requestState"] = strings.ToLower(q.Result.RequestState)
	case 1:
		words = append(slices.Clone(words), "smuggled")
	case 2:
		more["name"] = "p-echo"
	default:
		more["inputResponses"] = object{"other": form("once")}
	}
	p.request(sentCall{words: words, refused: true}, more)
}

// listen notes what has come, after waiting up to patience for the first message.
func (p *player) listen(patience time.Duration) {
	select {
	case text := <-p.heard:
		p.note(p.decode(text))
	case <-time.After(patience):
	}
	for len(p.heard) > 0 {
		p.note(p.next())
	}
}

var shownWord = regexp.MustCompile(`touch log; echo (\w+) >> log`)

func (p *player) note(m wireMessage) {
	if m.Method == methodElicit {
		p.open = append(p.open, heardQuestion{m, shownWord.FindStringSubmatch(m.Params.Message)[1], nil})
	}
	id, err := strconv.Atoi(string(m.ID))
	if err != nil {
		return
	}
	call := p.sent[id]
	refused := m.Error != nil && m.Error.Code == jsonrpc.CodeInvalidParams
	switch {
	case call.answered:
		p.t.Errorf("request %d was answered twice", id)
	case call.refused && m.Error == nil:
		p.t.Errorf("the wrong repeat %d was taken: %+v", id, m)
	case refused && !call.refused && !call.excused && call.lapses == p.lapses:
		p.t.Errorf("the good request %d was refused: %v", id, m.Error)
	case m.asks():
		p.open = append(p.open, heardQuestion{m, shownWord.FindStringSubmatch(m.Result.InputRequests[inputKey].Params.Message)[1], call})
	}
	call.answered = true
	for i, end := range m.Result.StructuredContent.Ends {
		if end == "completed" {
			p.completed[call.words[i]]++
		}
	}
}

// audit compares what has run with the player's account, and returns how many approved commands have.
func (p *player) audit() (approved int) {
	ran := map[string]int{}
	for word := range strings.FieldsSeq(p.log()) {
		ran[word]++
	}
	for word, times := range ran {
		most := 1
		if !strings.HasPrefix(word, "free") {
			most = p.allowed[word]
			approved += times
		}
		if times > most {
			p.t.Errorf("%s ran %d times, and was allowed %d", word, times, most)
		}
	}
	for word, times := range p.completed {
		if times > ran[word] {
			p.t.Errorf("%s is reported as run %d times, and ran %d", word, times, ran[word])
		}
	}
	// Over HTTP a request may meet a closed listener. There, that every response has ended is enough.
	if i := slices.IndexFunc(p.sent, (*sentCall).isOwed); i >= 0 && p.pipes != nil {
		p.t.Errorf("request %d was never answered", i)
	}
	return approved
}
