// Package secret recognises secrets, by the names that they are given and by their shapes.
// It serves both the variables that shells inherit and the copies of settings that they read.
package secret

import (
	"slices"
	"strings"
	"unicode"
)

var (
	plainWords = strings.Fields(`key keys apikey token secret secrets pass password passwords passwd passphrase pgpassword credential credentials`)
	shortWords = strings.Fields(`pat pw psw pwd psk cred creds`)
	// lastWords count only at the end of a name: AUTH_URL and JWT_ISSUER are no secrets.
	lastWords = strings.Fields(`auth authorization oauth bearer jwt cookie cookies webhook otp totp salt mnemonic tokens headers`)
	// endings and parts count in words that are run together.
	endings = strings.Fields(`token secret secrets pass pwd creds credential credentials basicauth
		apikey accesskey accountkey appkey authkey clientkey deploykey encryptionkey gpgkey licencekey licensekey masterkey privkey signingkey sshkey`)
	parts         = strings.Fields(`password passwd passphrase secretkey privatekey authtoken accesstoken`)
	ordinaryWords = strings.Fields(`askpass bypass compass encompass multipass overpass renderpass subpass surpass lowpass highpass oldpwd`)
	// placeWords end the name of a variable that says where a secret is.
	placeWords = strings.Fields(`file path dir home sock socket pwd headers`)
	// knownStarts begin the names of secrets that have no such word, as those under which password managers export an unlocked vault.
	knownStarts = []string{"OP_SESSION_", "BW_SESSION", "YARN_NPM_AUTH_IDENT"}
)

// IsPlainName reports whether one of the words between a name's underscores is a secret's, such as TOKEN.
func IsPlainName(name string) bool {
	for word := range strings.SplitSeq(strings.ToLower(name), "_") {
		if slices.Contains(plainWords, word) {
			return true
		}
	}
	return false
}

// IsName reports whether a name has a secret's word in any spelling, as GH_PAT, SSHPASS and _authToken do.
func IsName(name string) bool {
	if slices.ContainsFunc(knownStarts, func(start string) bool { return strings.HasPrefix(name, start) }) {
		return true
	}
	all := words(name)
	return slices.ContainsFunc(all, isSecretWord) || len(all) > 0 && slices.Contains(lastWords, all[len(all)-1])
}

// IsNamed reports whether a value is a secret by its name. A switch is none, and nor are a count and a path that are named as such.
func IsNamed(name, value string) bool {
	if value == "" || IsSwitch(value) || !IsName(name) {
		return false
	}
	all := words(name)
	last := all[len(all)-1]
	isCount := last == "tokens" && strings.Trim(value, "0123456789") == ""
	isPlace := slices.ContainsFunc(placeWords, func(word string) bool { return strings.HasSuffix(last, word) })
	// Java's trust stores come with this password, and some cannot be read without it.
	isPublic := value == "changeit" && slices.Contains(all, "trust")
	return !isCount && !isPublic && (!isPlace || !isPath(value))
}

// IsSwitch reports whether a value only turns something on or off.
func IsSwitch(value string) bool {
	switch strings.ToLower(value) {
	case "true", "false", "yes", "no", "on", "off", "0", "1":
		return true
	}
	return false
}

func isPath(value string) bool {
	return strings.HasPrefix(value, "/") && strings.Count(value, "/") > 1 && !strings.ContainsAny(value, "+=")
}

func isSecretWord(word string) bool {
	if slices.Contains(ordinaryWords, word) {
		return false
	}
	return slices.Contains(plainWords, word) || slices.Contains(shortWords, word) ||
		slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) }) ||
		slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(word, part) })
}

// words returns the words of a name in lower case. They end at whatever is no letter, and where camelCase begins another.
func words(name string) (all []string) {
	for run := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		start := 0
		for i := 1; i < len(run); i++ {
			if isUpper(run[i]) && (!isUpper(run[i-1]) || i+1 < len(run) && !isUpper(run[i+1])) {
				all = append(all, strings.ToLower(run[start:i]))
				start = i
			}
		}
		all = append(all, strings.ToLower(run[start:]))
	}
	return all
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
