package tools

import (
	"errors"
	"strings"

	"github.com/shellhost/shellhost/host/internal/lazy"
	"github.com/shellhost/shellhost/host/internal/secret"
)

var gradleKeys = &keys{
	keep:         "org.gradle.* kotlin.* android.* systemprop.javax.net.ssl.truststore* systemprop.file.encoding systemprop.org.gradle.* *version",
	urls:         "*url *uri *mirror",
	proxies:      "systemprop.*proxyhost systemprop.*proxyport systemprop.*nonproxyhosts",
	certificates: "systemprop.javax.net.ssl.truststore",
	toolchains:   "org.gradle.java.home",
}

// Java refuses an escape that is cut short.
var propertiesFormat = format{clean: cleanProperties, comments: "#!", failing: func(message string) string { return "# " + message + "\nerror=\\u\n" }}

var (
	continuedLine = lazy.Regexp(`((?:^|[^\\])(?:\\\\)*)\\\n[ \t\f]*`)
	property      = lazy.Regexp(`^((?:\\.|[^\s=:\\])*)\s*[=:]?\s*(.*)$`)
	commentLine   = lazy.Regexp(`(?m)^[ \t\f]*[#!].*$`)
)

// cleanProperties copies a file of Java's properties.
func cleanProperties(r *reader, text string) (string, error) {
	text = commentLine().ReplaceAllString(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "")
	var kept strings.Builder
	for line := range strings.Lines(continuedLine().ReplaceAllString(text, "$1")) {
		match := property().FindStringSubmatch(strings.TrimLeft(strings.TrimSuffix(line, "\n"), " \t\f"))
		if match == nil || match[1] == "" {
			continue
		}
		key, value := match[1], strings.NewReplacer(`\\`, `\\`, `\:`, ":", `\=`, "=", `\/`, "/").Replace(match[2])
		// Whatever its name, a script may take a repository from it.
		if strings.HasPrefix(value, "http") && strings.Contains(value, "://") && !secret.IsName(key) {
			r.changed = r.changed || withoutCredentials(value) != value
			kept.WriteString(key + "=" + withoutCredentials(value) + "\n")
		} else if value, ok := r.filter(key, value); ok {
			kept.WriteString(key + "=" + value + "\n")
		} else if isLogin := secret.IsName(key) || matchesAny("*user *username", strings.ToLower(key)); isLogin && !strings.Contains(key, ".") {
			// A build that names a missing property fails, even if its stores have all that it needs.
			kept.WriteString(key + "=\n")
		}
	}
	return kept.String(), nil
}

var gradleScript = format{clean: cleanScript, failing: func(message string) string { return `throw GradleException("` + message + "\")\n" }}

// piece matches a comment, a string with the call that may take it as a name, a brace, a line's end, or a word.
var piece = lazy.Regexp(`//.*|(?s:/\*.*?\*/)|((?:getenv|[pP]roperty|environmentVariable)\s*\(\s*)?` +
	`((?s:""".*?"""|'''.*?''')|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|[{}\n]|\w+`)

// cleanScript copies a script of Gradle's, which may name the repositories. Code cannot be sorted into keys. So after a secret's
// word it empties the strings, but for URLs and the names of variables, up to the end of that statement and of any block that it opens.
func cleanScript(r *reader, text string) (string, error) {
	var kept strings.Builder
	depth, from := 0, 0
	secretAt := -1 // the depth of the statement that speaks of a secret
	for _, at := range piece().FindAllStringSubmatchIndex(text, -1) {
		kept.WriteString(text[from:at[0]])
		from = at[1]
		found := text[at[0]:at[1]]
		isName, isString := at[2] >= 0, at[4] >= 0
		speaksOfSecret := secret.Mentions(found)
		switch {
		case found[0] == '/':
			if speaksOfSecret || r.Isolated || withoutSecretURLs(found) != found || secret.In(found) {
				found = ""
			}
			speaksOfSecret = false
		case isString && !isName:
			found = cleanLiteral(found, secretAt >= 0)
		case found == "{":
			depth++
		case found == "}":
			depth--
		case found == "\n" && depth <= secretAt && !strings.ContainsAny(lastByte(kept.String()), "=(,+:"):
			secretAt = -1
		}
		if speaksOfSecret && secretAt < 0 {
			secretAt = max(depth, 0)
		}
		kept.WriteString(found)
	}
	kept.WriteString(text[from:])
	if secret.In(kept.String()) {
		return "", errors.New("it has a token outside any string; move that to gradle.properties")
	}
	r.changed = kept.String() != text
	return kept.String(), nil
}

func cleanLiteral(quoted string, isSecret bool) string {
	kept, ok := secret.Remove(quoted)
	switch isURL := strings.Contains(quoted, "://"); {
	case isURL && ok:
		return kept
	case isURL:
		return `"` + secret.UnusableURL + `"`
	case isSecret || !ok || kept != quoted:
		return `""`
	}
	return quoted
}

// lastByte returns the last that is no space, or "".
func lastByte(text string) string {
	text = strings.TrimRight(text, " \t\r")
	return text[max(0, len(text)-1):]
}
