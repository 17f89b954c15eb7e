package secret

import (
	"slices"
	"strings"

	"github.com/shellhost/shellhost/host/internal/lazy"
)

// tokenStarts begin the tokens of well-known services, and Base64 of the JSON that a JWT begins with.
var tokenStarts = strings.Fields(`ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- glcbt- npm_ pypi- rubygems_ hf_
	sk- sk_live_ sk_test_ rk_live_ rk_test_ whsec_ xoxa- xoxb- xoxp- xoxr- xoxs- xapp- AIza GOCSPX- ya29. SG. dckr_pat_ dop_v1_ doo_v1_
	hvs. hvb. shpat_ lin_api_ ntn_ gsk_ xai- pplx- r8_ sbp_ nfp_ pul- tskey- glsa_ glc_ sntrys_ sntryu_ ATATT AKCp cmVmdGtu AGE-SECRET-KEY- eyJ`)

var (
	header  = lazy.Regexp(`(?i)\b(authorization|x-api-key|api-key|private-token|job-token|x-auth-token|cookie)["']?\s*[:=]\s*["']?[^\s"'$]`)
	scheme  = lazy.Regexp(`(?:^|["'=:]\s*)(?:[Bb]earer +[\w.~+/=-]+|Basic +[A-Za-z\d+/]+[\d+/=A-Z][A-Za-z\d+/=]*)\s*(?:$|["',;])`)
	webhook = lazy.Regexp(`hooks\.slack\.com/\w+/\w|discord(app)?\.com/api/(v\d+/)?webhooks/\w|webhook\.office\.com/\w|outlook\.office\.com/webhook|` +
		`hooks\.zapier\.com/hooks/|api\.telegram\.org/bot\d|chat\.googleapis\.com/v1/spaces/|/open-apis/bot/v2/hook/|://[^/\s]+/hooks/[a-zA-Z\d]{17,}`)
	// member matches a name and its value in JSON.
	member = lazy.Regexp(`"([\w.-]+)"\s*:\s*(?:"([^"]*)"|\{)`)
	// login matches the ways in which a command is given a password without a name.
	login = lazy.Regexp(`\bsshpass +-p|\bcurl\b.* (-u|--user)[ =]*["']?[^\s:]+:[^\s$]`)
)

// In reports whether a text has what looks like a token, a private key, the URL of a webhook, a header that
// authenticates, or JSON with a member that is named as a secret. Each pattern is compiled only for a text that may match it.
func In(text string) bool {
	lower := strings.ToLower(text)
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(lower, part) })
	}
	return HasPrivateKey(text) || hasToken(text) ||
		has("authorization", "-key", "-token", "cookie") && header().MatchString(text) ||
		has("bearer ", "basic ") && scheme().MatchString(text) ||
		has("hook", "telegram", "chat.") && has("://") && webhook().MatchString(text) ||
		has("sshpass", "curl") && login().MatchString(text) ||
		has("{") && has(`":`, `" :`) && hasSecretMember(text)
}

// HasPrivateKey reports whether a text has a private key in PEM's form, even in Base64, or in PuTTY's.
func HasPrivateKey(text string) bool {
	// The last three are "PRIVATE KEY" in Base64, at each offset.
	return slices.ContainsFunc([]string{"PRIVATE KEY", "PuTTY-User-Key-File", "UFJJVkFURSBLRV", "BSSVZBVEUgS0VZ", "QUklWQVRFIEtFW"},
		func(mark string) bool { return strings.Contains(text, mark) })
}

func hasSecretMember(text string) bool {
	return slices.ContainsFunc(member().FindAllStringSubmatch(text, -1), func(match []string) bool {
		return IsNamed(match[1], match[2]) || strings.HasSuffix(match[0], "{") && IsName(match[1])
	})
}

func hasToken(text string) bool {
	const shortest = 20
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isAlphanumeric(r) && r != '_' && r != '-' && r != '.' }) {
		if len(word) < shortest {
			continue
		}
		isAmazons := len(word) == shortest && (word[:4] == "AKIA" || word[:4] == "ASIA") && word == strings.ToUpper(word) && !strings.ContainsAny(word, "_-.")
		if isAmazons || slices.ContainsFunc(tokenStarts, func(start string) bool { return strings.HasPrefix(word, start) && isRandom(word[len(start):]) }) {
			return true
		}
	}
	return false
}

// isRandom tells the rest of a token from that of a name such as npm_config_registry or sk-learn-experiments-2024:
// it has a long run of letters and digits, or else digits and both cases.
func isRandom(text string) bool {
	const longRun = 16
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isAlphanumeric(r) }) {
		if len(run) >= longRun {
			return true
		}
	}
	return strings.ContainsAny(text, "0123456789") && text != strings.ToLower(text) && text != strings.ToUpper(text)
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
