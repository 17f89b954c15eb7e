package explain

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/abi/phrase"
	"github.com/shellhost/shellhost/host/internal/grant"
	"github.com/shellhost/shellhost/host/internal/lazy"
	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/sandbox/view"
)

var (
	// making matches the words in which programs say that they could not make a file.
	making = lazy.Regexp(`(?i)\b(creat(e|ing)|touch|mkdir|for writing|to write|tee:)`)
	// writing matches the calls with which scripts do that, whose errors do not say so.
	writing = lazy.Regexp(`open\(.*['"][wax]b?\+?['"]|writeFile|write_text`)
	// looking matches a command that says nothing, or succeeds, if its file is missing. It captures the arguments.
	looking = lazy.Regexp(`(?:^|[;&|(\n]|\b(?:if|then|do) )\s*(?:! )?(?:ls|find|du|tree|rm|test|\[\[?|grep|rg) ([^;&|()<>\n]*)`)
)

// sees reports whether shells can read the machine's file at a path that has no links.
func (e *evidence) sees(path string) bool {
	switch {
	case paths.WithinAny([]string{"/proc", "/dev/fd", "/dev/pts", os.DevNull, "/dev/tty"}, path):
		return true
	case e.Plan != nil:
		return e.Plan.Shows(path)
	}
	return paths.WithinAny(slices.Concat(e.Visible, e.Write, e.Private), path)
}

func (e *evidence) writes(path string) bool {
	switch {
	case slices.Contains([]string{os.DevNull, "/dev/tty"}, path) || paths.Within(grant.SharedMemory, path):
		return true
	case e.Plan != nil:
		return e.Plan.Writes(path)
	}
	return paths.WithinAny(slices.Concat(e.Write, e.Private), path)
}

// hasOwn reports whether shells have a file of their own at a path.
func (s *Sandbox) hasOwn(path string) bool {
	if s.Plan == nil {
		return false
	}
	dir, name, inArea := s.Plan.Backing(path)
	_, err := os.Lstat(filepath.Join(dir, name))
	return inArea && err == nil
}

// outsideHint explains a complaint about a file outside the folders that shells may write or see.
// It is the sandbox's doing only if the user could have done the same.
func (e *evidence) outsideHint(c complaint, path string) string {
	t := paths.Follow(path)
	existing := t.Target
	if !t.Exists() {
		existing = filepath.Dir(t.Missing)
	}
	outOfView := c.cause == notFound && e.Plan != nil || c.cause == denied && e.Plan == nil
	var isWrite bool
	switch {
	case outOfView && (!e.sees(existing) && !e.hasOwn(t.Target) || e.Plan == nil):
		isWrite = making().MatchString(c.line+"\n"+c.before) || writing().MatchString(c.before+"\n"+e.command()) || e.redirectsTo(path) || e.Plan == nil && (!t.Exists() || e.sees(existing))
	case c.cause == readOnly && e.Plan != nil, c.cause == denied && paths.Within("/dev", existing):
		isWrite = true
	default:
		return ""
	}
	entry := filepath.Join(paths.Resolve(filepath.Dir(path)), filepath.Base(path))
	switch {
	case !isWrite && t.Exists() && userMay(t.Target, mayRead):
		return e.showHint(path, t.Target)
	case !isWrite || e.cannotRun || !userMay(existing, mayRead|mayWrite):
	case c.cause == notFound && !t.Exists() && t.Missing != t.Target: // Its folder is missing outside too.
	case c.cause == notFound || !e.writes(t.Target) || !e.writes(entry):
		return e.writeHint(path, cmp.Or(t.Missing, t.Target))
	}
	return ""
}

// redirectsTo reports whether the command sends output to a file.
func (e *evidence) redirectsTo(path string) bool {
	for _, after := range strings.Split(phrase.Clip(e.command(), 4<<10), ">")[1:] {
		if words := strings.FieldsFunc(after, func(r rune) bool { return strings.ContainsRune(" \t\n;&|)\"'", r) }); len(words) > 0 && e.locate(words[0])[0] == path {
			return true
		}
	}
	return false
}

// OutOfView is the hint for a start that has failed, if one of these paths is why.
func (s *Sandbox) OutOfView(all ...string) string {
	for _, path := range all {
		if t := paths.Follow(path); filepath.IsAbs(path) && s.Plan != nil && t.Exists() && !s.Plan.Shows(t.Target) && !s.hasOwn(t.Target) {
			return s.showHint(path, t.Target)
		}
	}
	return ""
}

func (s *Sandbox) showHint(path, target string) string {
	hint := path + " is on the machine, but out of the sandbox's view. "
	if err := s.Config.CheckShow(s.Layout, target); err != nil {
		return hint + "It cannot be asked for: " + err.Error() + "." + s.lastResort()
	}
	return hint + s.askFor("show", target)
}

func (e *evidence) writeHint(path, target string) string {
	hint := fmt.Sprintf("The sandbox does not let shells write %s. %s ", path, e.mayWrite())
	if err := e.Config.CheckWrite(e.Layout, e.Plan, target); err != nil {
		return hint + "It cannot be asked for: " + err.Error() + "." + e.lastResort()
	}
	// Programs replace a file by making another beside it, and mkdir fails on a folder that was made for it.
	if dir := filepath.Dir(target); !paths.IsFolder(target) && paths.IsFolder(dir) && !paths.Within(dir, e.Workspace) && e.Config.CheckWrite(e.Layout, e.Plan, dir) == nil {
		target = dir
	}
	hint += e.askFor("write", target)
	if e.Plan == nil && paths.Within(view.SystemTemp, path) {
		hint += " With --sandbox, shells get a /tmp of their own."
	}
	return hint
}

// lookHint is for a command that has looked for the user's files where it cannot see them, and so has had no error.
func (e *evidence) lookHint() string {
	if e.Plan == nil {
		return ""
	}
	for _, match := range looking().FindAllStringSubmatch(phrase.Clip(e.command(), 4<<10), 8) {
		for word := range strings.FieldsSeq(strings.NewReplacer(`"`, "", "'", "").Replace(match[1])) {
			if !strings.ContainsAny(word[:1], "/~$") && !strings.HasPrefix(word, "..") {
				continue
			}
			path := e.locate(word)[0]
			t := paths.Follow(path)
			_, isArea := e.Plan.Areas[t.Target]
			switch {
			case !t.Exists() || e.sees(t.Target) || e.Names(t.Target) || t.Target == "/" || paths.Within("/dev", t.Target) || !userMay(t.Target, mayRead):
			case t.Target == paths.Resolve(e.InnerHome()):
				return "This home folder is the sandbox's own: of the user's it has only the workspace, toolchains and settings. " + e.askFor("show", path+"/FOLDER")
			case isArea || e.hasOwn(t.Target) && e.writes(t.Target):
			case e.Hides(t.Target):
				return e.hiddenHint(complaint{cause: notFound}, path)
			case e.Config.CheckShow(e.Layout, t.Target) == nil:
				return "Shells see of " + path + " only what the sandbox shows, and the user may have more there. " + e.askFor("show", t.Target)
			}
		}
	}
	return ""
}
