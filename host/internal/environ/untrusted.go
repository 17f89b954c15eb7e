package environ

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/paths"
)

var (
	// codePaths name the folders and files from which shells, loaders and interpreters take code.
	codePaths = strings.Fields(`PATH BASH_ENV ZDOTDIR FPATH BASH_LOADABLES_PATH LD_LIBRARY_PATH GCONV_PATH DYLD_LIBRARY_PATH DYLD_FALLBACK_LIBRARY_PATH
		GIT_EXEC_PATH PYTHONPATH PYTHONHOME PYTHONUSERBASE NODE_PATH PERL5LIB PERLLIB RUBYLIB GEM_HOME GEM_PATH CLASSPATH`)
	// codeCommands have a command, a library or options, in which a path may stand.
	codeCommands = strings.Fields(`SHELL LD_PRELOAD LD_AUDIT DYLD_INSERT_LIBRARIES NODE_OPTIONS PERL5OPT RUBYOPT JAVA_TOOL_OPTIONS PYTHONSTARTUP
		GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS SSH_ASKPASS SUDO_ASKPASS GIT_EDITOR GIT_EXTERNAL_DIFF GIT_PAGER EDITOR VISUAL PAGER BROWSER`)
)

// WithoutCode returns a copy of env through which no program finds code in an untrusted folder. Variables that
// name data stay as they are: a command without its KUBECONFIG, say, would act on something else.
func WithoutCode(env []string, untrusted paths.Untrusted) []string {
	return without(env, untrusted, func(name string) bool { return slices.Contains(codePaths, name) || slices.Contains(codeCommands, name) })
}

// WithoutAny returns a copy of env in which nothing leads to an untrusted folder, but for HOME.
// It is for a script that may load code from any of them, and Restore undoes it.
func WithoutAny(env []string, untrusted paths.Untrusted) []string {
	return without(env, untrusted, func(name string) bool { return name != "HOME" })
}

// without takes the untrusted entries out of each list that is picked, and drops any other picked variable that names one.
func without(env []string, untrusted paths.Untrusted, picked func(name string) bool) []string {
	// A shell that has no PATH may search the working directory.
	kept := []string{"PATH=" + untrusted.SearchPath(Get(env, "PATH"))}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case name == "PATH":
		case !picked(name) || value == "":
			kept = append(kept, entry)
		case isList(name):
			if left := slices.DeleteFunc(filepath.SplitList(value), untrusted.Has); len(left) > 0 {
				kept = append(kept, name+"="+strings.Join(left, ":"))
			}
		case !namesUntrusted(name, value, untrusted):
			kept = append(kept, entry)
		}
	}
	return kept
}

func isList(name string) bool {
	return slices.Contains(codePaths, name) || strings.HasSuffix(name, "PATH") || strings.HasSuffix(name, "_DIRS")
}

func namesUntrusted(name, value string, untrusted paths.Untrusted) bool {
	words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \t\n=,:;'\"", r) })
	if filepath.IsAbs(value) && untrusted.Has(value) { // It may have spaces.
		return true
	}
	return slices.ContainsFunc(words, func(word string) bool {
		isPath := filepath.IsAbs(word) || strings.Contains(word, "/") && slices.Contains(codeCommands, name)
		return isPath && untrusted.Has(word)
	})
}

// Restore gives back what WithoutAny took from own to make given, once a script has turned given into env.
// What the script has set wins. In a list, the entries that came first come first again, and the others last.
func Restore(env, own, given []string) []string {
	for _, entry := range own {
		name, was, _ := strings.Cut(entry, "=")
		passed, now := Get(given, name), Get(env, name)
		switch {
		case passed == was:
		case now == passed:
			env = Set(env, name, was)
		case isList(name):
			env = Set(env, name, strings.Join(merge(filepath.SplitList(was), filepath.SplitList(passed), filepath.SplitList(now)), ":"))
		}
	}
	return env
}

// merge adds to now the entries of was that are in neither passed nor now.
func merge(was, passed, now []string) []string {
	var first, last []string
	taken := &first
	for _, entry := range was {
		if slices.Contains(passed, entry) {
			taken = &last
		} else if !slices.Contains(now, entry) {
			*taken = append(*taken, entry)
		}
	}
	return slices.Concat(first, now, last)
}
