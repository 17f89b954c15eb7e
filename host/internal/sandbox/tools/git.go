package tools

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/shellhost/shellhost/host/internal/paths"
	"github.com/shellhost/shellhost/host/internal/secret"
)

var gitKeys = &keys{
	// The sections of git-config(1), and those of a few common extensions.
	keep: `add.* advice.* alias.* am.* apply.* attr.* author.* blame.* branch.* bundle.* checkout.* clean.* clone.* color.* column.* commit.*
		commitgraph.* committer.* completion.* core.* diff.* difftool.* extensions.* fastimport.* feature.* fetch.* filter.* format.* fsck.* fsmonitor.*
		gc.* gpg.* grep.* help.* hook.* http.* i18n.* include.path includeif.*.path index.* init.* interactive.* log.* lsrefs.* mailinfo.* mailmap.*
		maintenance.* merge.* mergetool.* notes.* pack.* pager.* pretty.* promisor.* protocol.* pull.* push.* rebase.* receive.* reftable.* remote.*
		remotes.* repack.* rerere.* revert.* safe.* sequence.* showbranch.* sparse.* splitindex.* ssh.* stash.* status.* submodule.* tag.* tar.* trailer.*
		transfer.* uploadarchive.* uploadpack.* url.* user.* versionsort.* worktree.* absorb.* delta.* gitflow.* lfs.* github.user secrets.*`,
	drop: `credential.* core.askpass http.*extraheader http.*cookiefile http.*savecookies http.*sslcert http.*sslkey
		http.*sslcertpasswordprotected http.*proxysslcertpasswordprotected`,
	// Without its key, git would sign with another or say less clearly why it cannot.
	notSecret:    "user.signingkey gpg.ssh.defaultkeycommand trailer.*.key alias.* http.*pinnedpubkey",
	proxies:      "http.*proxy https.proxy http.*proxyauthmethod remote.*.proxy remote.*.proxyauthmethod core.gitproxy",
	named:        "core.excludesfile core.attributesfile commit.template init.templatedir blame.ignorerevsfile diff.orderfile mailmap.file fsck.skiplist gpg.ssh.allowedsignersfile",
	certificates: "http.*sslcainfo http.*sslcapath",
	hooks:        "core.hookspath",
}

const gitIncludes = "include.path includeif.*.path"

var gitFormat = format{clean: cleanGit, failing: notSettings, comments: "#;"}

// A gitEntry is a line of git's configuration.
type gitEntry struct {
	section, subsection, name, value string
	hasSubsection, hasValue          bool
}

func (e gitEntry) key() string {
	if e.hasSubsection {
		return e.section + "." + e.subsection + "." + e.name
	}
	return e.section + "." + e.name
}

func cleanGit(r *reader, text string) (string, error) {
	entries, err := parseGit(text)
	if err != nil {
		return "", err
	}
	var kept strings.Builder
	header := ""
	for _, e := range entries {
		e, ok, err := r.filterGit(e)
		if err != nil {
			return "", err
		} else if !ok {
			continue
		}
		if e.header() != header {
			header = e.header()
			kept.WriteString(header)
		}
		kept.WriteString(e.line())
	}
	return kept.String(), nil
}

func (r *reader) filterGit(e gitEntry) (_ gitEntry, ok bool, err error) {
	subsection, ok := secret.Remove(e.subsection)
	if !ok {
		subsection = secret.UnusableURL
	}
	r.changed = r.changed || subsection != e.subsection
	e.subsection = subsection
	if !e.hasValue {
		_, ok = r.filter(e.key(), "true")
		return e, ok, nil
	}
	was := e
	e.value, ok = r.filter(e.key(), e.value)
	// An alias that has lost a word would do something else, whereas git refuses one that is missing.
	if !ok || e != was && strings.EqualFold(e.section, "alias") {
		return e, false, nil
	} else if !matchesAny(gitIncludes, strings.ToLower(e.key())) {
		return e, true, nil
	}
	e.value, err = r.include(e.value)
	// In a condition, ./ is the folder that the file really lies in, and a copy lies in another.
	if kind, pattern, ok := strings.Cut(e.subsection, ":./"); ok && (!r.Isolated || r.follow(r.path).target != r.path) {
		e.subsection = kind + ":" + filepath.Dir(r.follow(r.path).target) + "/" + pattern
	}
	r.changed = r.changed || e != was
	return e, true, err
}

// include adds a file that git's configuration includes, and returns the path by which the copy finds it.
func (r *reader) include(value string) (string, error) {
	const deepest = 10 // as in git
	path := r.absolute(value)
	if path == "" {
		path = paths.Abs(filepath.Dir(r.path), value)
	}
	depth := 0
	for outer := r; outer != nil; outer = outer.includer {
		depth++
		if outer.path == path || depth > deepest {
			return "", errors.New("its includes go round in a circle")
		}
	}
	var included *Setting
	switch {
	case r.trusted:
		included = r.addSetting(path, file{format: r.format, keys: r.keys}, r)
	case !r.inWorkspace(path):
		r.warn("shells cannot read %s, since they can write %s, which includes it", path, r.path)
	}
	switch {
	case r.Isolated:
		return value, nil
	case included != nil && !included.Same:
		return included.Name, nil
	}
	return path, nil
}

// finishGit shows what the configuration in variables names, and gives shells that are not isolated one global file.
func finishGit(f *finder) {
	for _, path := range f.GitIncludes {
		if f.objection(path) == "" {
			f.addSetting(path, file{format: gitFormat, keys: gitKeys}, nil)
		}
	}
	r := &reader{finder: f, file: file{format: gitFormat, keys: gitKeys}, path: "/GIT_CONFIG_COUNT", trusted: true}
	count, _ := strconv.Atoi(f.variable("GIT_CONFIG_COUNT"))
	for n := range min(count, len(f.env)) {
		key := strings.ToLower(f.variable(fmt.Sprint("GIT_CONFIG_KEY_", n)))
		value := f.variable(fmt.Sprint("GIT_CONFIG_VALUE_", n))
		r.use(key, value)
		if matchesAny(gitIncludes, key) && f.absolute(value) != "" {
			f.addSetting(f.absolute(value), r.file, nil)
		}
	}
	f.merge("GIT_CONFIG_GLOBAL", func(texts []string) string {
		for i := range texts {
			texts[i] = strings.TrimPrefix(texts[i], "\uFEFF")
		}
		return strings.Join(texts, "\n")
	})
}

// GitValue returns a value that a variable gives a key of git's, without its secret. It is empty if nothing can be kept.
func GitValue(key, value string) string {
	all := *gitKeys
	all.keep = "*"
	kept, _ := all.judge(key, value)
	return kept
}
