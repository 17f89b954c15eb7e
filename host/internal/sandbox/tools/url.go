package tools

import (
	"strings"

	"github.com/shellhost/shellhost/host/internal/lazy"
	"github.com/shellhost/shellhost/host/internal/secret"
)

var (
	anyURL = lazy.Regexp(`[\w+]+://\S+`)
	// urlParts are the scheme, the host with its port, and what follows. It divides them as npm does, and net/url does not.
	urlParts = lazy.Regexp(`(?is)^(https?:[/\\]*|[a-z][a-z\d+.-]*://)?(?:[^/\\?#]*@)?([^/\\?#]*)(.*)`)
	urlHost  = lazy.Regexp(`^([\pL\d_.${}-]*|\[[\da-fA-F:.]+\])(:(\d*|\$\{[\w.]+\}))?$`)
	// urlLateHost matches a host's name after a password that has a slash. A path may contain an @ too, as in /feed@Release/.
	urlLateHost    = lazy.Regexp(`@([^/]*[.:]|localhost)`)
	urlBeforeQuery = lazy.Regexp(`^(\$\{\w+\?\}|[^?#])*`)
)

// withoutCredentials returns a registry's URL without its user, password, query and fragment, or else one that cannot be used.
func withoutCredentials(url string) string {
	if strings.ContainsAny(url, "@?#") {
		parts := urlParts().FindStringSubmatch(url)
		scheme, host, path := parts[1], parts[2], parts[3]
		isLocal := strings.HasPrefix(host, "localhost") || host == "" && (scheme == "" || scheme == "file://")
		if !urlHost().MatchString(host) || urlLateHost().MatchString(path) || strings.Contains(path, "@") && !strings.Contains(host, ".") && !isLocal {
			return secret.UnusableURL
		}
		if strings.Contains(scheme, "ssh") && strings.HasPrefix(url, scheme+"git@") {
			scheme += "git@"
		}
		url = scheme + host + urlBeforeQuery().FindString(path)
	} else if _, rest, ok := strings.Cut(url, "://"); ok {
		// A comment may have cut off the host that followed a password.
		host, _, _ := strings.Cut(rest, "/")
		if strings.Contains(host, ":") && !urlHost().MatchString(host) {
			return secret.UnusableURL
		}
	}
	if kept, ok := secret.Remove(url); ok {
		return kept
	}
	return secret.UnusableURL
}
