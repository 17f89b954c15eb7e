package host

import (
	"cmp"
	"context"
	"errors"

	"github.com/shellhost/shellhost/abi"
	"github.com/shellhost/shellhost/host/internal/approval"
)

// Question asks the user about a command, about a destination that a command wants to reach, or about its needs.
// Its texts come from a model: show String, which escapes them, and not the fields.
type Question struct {
	// ID names it in Host.Answer, or names a kept answer in Approvals.Forget.
	ID string `json:"id"`
	// Client, Plugin and Tool say who asks, and Workspace where.
	Client    string `json:"client"`
	Plugin    string `json:"plugin"`
	Tool      string `json:"tool,omitempty"`
	Workspace string `json:"workspace"`
	// Destination is a host:port. If it is set, the
	// command is the one that wants it, and the answer covers any other too.
	Destination string `json:"destination,omitempty"`
	// Unconfined means that the command would run outside its confinement.
	Unconfined bool `json:"unconfined,omitempty"`
	// Command is the whole line. If Argv is set there is no shell, and Command is those words, quoted.
	Command string   `json:"command,omitempty"`
	Argv    []string `json:"argv,omitempty"`
	// Cwd is absolute. Env, Stdin and TTY are the request's env, stdinContent and tty.
	Cwd   string            `json:"cwd,omitempty"`
	Env   map[string]string `json:"env,omitempty"`
	Stdin string            `json:"stdinContent,omitempty"`
	TTY   bool              `json:"tty,omitempty"`
	// Description is the agent's own account of the command, and may be false.
	Description string `json:"description,omitempty"`
	// Needs is what the sandbox would be given, with its paths resolved. The answer covers any other command too.
	// An Unconfined command has only Env, and only for its one run.
	Needs abi.Needs `json:"needs,omitzero"`
	// AlsoRun means that, besides its Needs, the command itself runs only if the user agrees.
	AlsoRun bool `json:"alsoRun,omitempty"`
}

// String returns the whole question for a person, on several lines, of which the first is what would be approved.
// Nothing is clipped, and control, bidirectional and invisible characters are escaped.
func (q Question) String() string { return approval.Question(q).String() }

// Answers returns the answers that the question takes, AnswerNo first. An unconfined command takes no AnswerAlways.
func (q Question) Answers() []Answer {
	var answers []Answer
	for _, answer := range approval.Question(q).Answers() {
		answers = append(answers, Answer(answer))
	}
	return answers
}

// Label returns the text of a choice for one of Answers. It names the answer, and says how long it lasts.
func (q Question) Label(answer Answer) string {
	return approval.Question(q).Label(approval.Answer(answer))
}

// Answer is what the user says to a Question. The zero value is no answer, and allows nothing.
type Answer string

// The answers.
const (
	// AnswerOnce allows one run of the command, or a destination or needs for as long as the client lasts.
	AnswerOnce Answer = "once"
	// AnswerAlways is kept in Config.Approvals, for this client's name, plugin and workspace.
	AnswerAlways Answer = "always"
	// AnswerNo refuses the request.
	AnswerNo Answer = "no"
)

// AskFunc puts a question to the user, and returns the answer. It may be called for several questions at once,
// but once for equal ones. Its context ends when the answer is no longer wanted: the call was cancelled, the client
// was closed, Host.Answer came first, or ten minutes have passed, which counts as AnswerNo.
//
// ErrCannotAsk passes the question on. Any other error refuses the request.
type AskFunc func(ctx context.Context, q Question) (Answer, error)

var (
	// ErrCannotAsk is what an AskFunc returns if it cannot reach the user. A question goes to ClientOptions.Ask,
	// then to Config.Ask, and then to the function given to WithAsk. If none takes it, the call is
	// refused with the code approval_needed, and the question stays open for Host.Answer.
	ErrCannotAsk = approval.ErrCannotAsk
	// ErrNoQuestion means that no open question, or no kept answer, has an id.
	ErrNoQuestion = approval.ErrNotFound
)

type askKey struct{}

// WithAsk returns a context with which Client.Call can ask the user who made that call.
func WithAsk(ctx context.Context, ask AskFunc) context.Context {
	return context.WithValue(ctx, askKey{}, ask)
}

// ways returns the ways in which a call can ask, in their order.
func (c *Client) ways(ctx context.Context) (ways []approval.Way) {
	add := func(name string, ask AskFunc, parks bool) {
		if ask != nil {
			ways = append(ways, approval.Way{Name: name, Parks: parks, Ask: func(ctx context.Context, q approval.Question) (approval.Answer, error) {
				answer, err := ask(ctx, Question(q))
				return approval.Answer(answer), err
			}})
		}
	}
	caller, _ := ctx.Value(askKey{}).(AskFunc)
	add("hook", c.opts.Ask, false)
	add("hook", c.host.cfg.Ask, false)
	add("client", caller, approval.IsParking(ctx))
	return ways
}

// Questions returns the questions that are open, by client and then oldest first.
func (h *Host) Questions() []Question {
	var questions []Question
	for _, c := range h.Clients() {
		for _, q := range c.launcher.Desk.Open() {
			questions = append(questions, Question(q))
		}
	}
	return questions
}

// Answer answers an open question as the operator. If its call was refused with approval_needed,
// the answer waits ten minutes for the same request to come again. After an error the question is still open.
func (h *Host) Answer(id string, answer Answer) error {
	for _, c := range h.Clients() {
		if err := c.launcher.Desk.Answer(id, approval.Answer(answer)); !errors.Is(err, ErrNoQuestion) {
			return err
		}
	}
	return ErrNoQuestion
}

// Approvals is the path of the file in which AnswerAlways is kept. Hosts may share one, at the same time too.
// Empty means shellhost/approvals.json under XDG_STATE_HOME.
type Approvals string

func (a Approvals) store() approval.Store { return cmp.Or(approval.Store(a), approval.DefaultStore()) }

// List returns what is always allowed, oldest first. A file that is damaged,
// or that a later release wrote, is an error: it allows nothing, and is never overwritten.
func (a Approvals) List() ([]Question, error) {
	kept, err := a.store().List()
	var questions []Question
	for _, q := range kept {
		questions = append(questions, Question(q))
	}
	return questions, err
}

// Forget takes back the answer with an id from List. Running hosts ask again from then on.
func (a Approvals) Forget(id string) error { return a.store().Forget(id) }

// howToApprove is the default of Config.HowToApprove.
func howToApprove(id string) string {
	return "Run `shellhost approve " + id + "` in a terminal of your own, within 10 minutes."
}
