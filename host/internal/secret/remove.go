package secret

import (
	"regexp"
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/lazy"
)

// UnusableURL takes the place of a registry's URL that cannot be told from its secret.
// Tools answer a missing or malformed one by using the public registry.
const UnusableURL = "https://url-has-a-secret-that-the-sandbox-withholds.invalid/"

var (
	// bareLogin matches a login without a scheme, as proxies, Go's MySQL driver and Oracle's take it.
	bareLogin = lazy.Regexp(`^([\w.%-]*):[^\s/]\S*(@(?:(?:tcp6?|unix)?\(.*\)/.*|/\w.*|[\w-]+(?:\.[\w-]+)*:\d{2,5}/?|[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}/?))$|^(jdbc:oracle:\w+:\w+)/\S+(@.*)$`)
	host      = lazy.Regexp(`^([\pL\d_.${}*,-]*|\[[\da-fA-F:.]+\])(:(\d*|\$\{[\w.]+\}))?(,[\w.:,-]*)?$`)
	// parameter matches one of a URL's query or of a list, and field one of a connection string, each with the separator before it.
	parameter = lazy.Regexp(`([?&,])([\w.-]+)=([^&#\s"',|]*)`)
	field     = lazy.Regexp(`(^|;) *([A-Za-z][\w. -]*?) *= *("[^"]*"|'[^']*'|\{[^}]*\}|[^;]*)`)
	// option matches a word such as -Dname=value, --name value or name='a value', with the space before it.
	option = lazy.Regexp(`(?:^|\s+)(?:"(?:-D|--?)?([\w./:@-]+)=([^"]*)"|'(?:-D|--?)?([\w./:@-]+)=([^']*)'|` +
		`(?:-D|--?)?([\w./:@-]+)=((?:"[^"]*"|'(?:\\.|[^'\\])*'|\\.|\S)*)|--([\w-]+) +((?:"[^"]*"|'[^']*'|[^\s-])\S*))`)
	// reference matches a value that only says where a script finds the secret.
	reference  = lazy.Regexp(`^"?\$(\d|[A-Z_]+|\{[\w.]+\})"?;?$`)
	condaToken = lazy.Regexp(`/t/\w\w-[\w-]{30,}`)
)

// Remove returns a text without the passwords in its URLs and connection strings, and without the options that are named
// as secrets. It returns false if a secret is still in what is left, which must then be withheld whole.
func Remove(text string) (string, bool) {
	// A folder's name may look like a token by chance, and a shell cannot do without its PATH.
	if isPath(text) && !strings.Contains(text, "://") && !strings.Contains(text, " -") {
		return text, true
	}
	text, ok := withoutLogins(text)
	hasNames := strings.Contains(text, "=") || strings.Contains(text, "--")
	if hasNames && (Mentions(text) || strings.Contains(strings.ToLower(text), "sig") || In(text)) {
		text = withoutParameters(parameter(), text)
		if strings.Contains(text, ";") {
			text = withoutParameters(field(), text)
		}
		text = withoutOptions(text)
	}
	return text, ok && !In(text)
}

// Mentions reports whether any word of a text is a secret's.
func Mentions(text string) bool {
	return slices.ContainsFunc(words(text), func(word string) bool { return isSecretWord(word) || slices.Contains(lastWords, word) })
}

// withoutLogins takes the password out of each URL. It returns false if it cannot tell where one ends.
func withoutLogins(text string) (string, bool) {
	if strings.Contains(text, "/t/") {
		text = condaToken().ReplaceAllString(text, "")
	}
	if !strings.Contains(text, "@") {
		return text, true
	}
	pieces := strings.Split(text, "://")
	if len(pieces) == 1 {
		if !strings.Contains(text, ":") || strings.HasPrefix(text, "mailto:") {
			return text, true
		}
		return bareLogin().ReplaceAllString(text, "$1$2$3$4"), true
	}
	for i := 1; i < len(pieces); i++ {
		var ok bool
		if pieces[i], ok = withoutLogin(pieces[i-1], pieces[i]); !ok {
			return "", false
		}
	}
	return strings.Join(pieces, "://"), true
}

// withoutLogin is given the texts on either side of a URL's "://", and returns the second.
func withoutLogin(before, rest string) (string, bool) {
	url := rest[:indexAny(rest, " \t\r\n")]
	authority := url[:indexAny(url, "/?#")]
	if first, _, ok := strings.Cut(authority, ";"); ok && strings.HasSuffix(before, "sqlserver") && host().MatchString(first) {
		return rest, true // Its parameters follow the host, and may have an @.
	}
	at := strings.LastIndexByte(authority, '@')
	if at < 0 {
		// A path may have an @. But if what comes before it is no host, it ends a password that was not escaped.
		name := strings.TrimRight(authority[:indexAny(authority, `"'|;<`)], ")")
		isHost := host().MatchString(name) && (!strings.Contains(name, ":") || strings.ContainsAny(name, ".[") || strings.HasPrefix(name, "localhost"))
		return rest, isHost || !strings.Contains(rest, "@") || host().MatchString(name) && !strings.Contains(url, "@")
	}
	if late := strings.LastIndexByte(url[:indexAny(url, "?")], '@'); late > at && !strings.ContainsAny(authority[at:], ".:") {
		return "", false
	}
	user, _, _ := strings.Cut(authority[:at], ":")
	// With these schemes a token often stands in the user's place.
	takesTokens := slices.ContainsFunc([]string{"http", "https", "ws", "wss", "nats", "redis", "rediss"},
		func(scheme string) bool { return strings.HasSuffix(strings.ToLower(before), scheme) })
	if user == "" || takesTokens || In(user) {
		return rest[at+1:], true
	}
	return user + rest[at:], true
}

// indexAny returns the length of s if it has none of chars.
func indexAny(s, chars string) int {
	if i := strings.IndexAny(s, chars); i >= 0 {
		return i
	}
	return len(s)
}

// withoutParameters takes a pattern that matches a separator, a name and a value.
func withoutParameters(pattern *regexp.Regexp, text string) string {
	kept := pattern.ReplaceAllStringFunc(text, func(found string) string {
		match := pattern.FindStringSubmatch(found)
		separator, name, value := match[1], match[2], match[3]
		isSignature := strings.EqualFold(name, "sig") || strings.HasSuffix(strings.ToLower(name), "signature")
		switch {
		case !isSignature && !IsNamed(name, value), reference().MatchString(value):
			return found
		case separator == "?":
			return "?"
		}
		return ""
	})
	if kept == text {
		return text
	}
	return strings.Trim(strings.ReplaceAll(kept, "?&", "?"), "?;")
}

func withoutOptions(text string) string {
	kept := option().ReplaceAllStringFunc(text, func(found string) string {
		match := option().FindStringSubmatch(found)
		name, value := match[1]+match[3]+match[5]+match[7], match[2]+match[4]+match[6]+match[8]
		// Without the option that names a registry, a tool would use the public one.
		if IsNamed(name, value) && !reference().MatchString(value) || In(value) && !strings.Contains(value, "://") {
			return ""
		}
		return found
	})
	if kept == text {
		return text
	}
	return strings.TrimSpace(kept)
}
