//go:build polyglot

package search_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/plugins/internal/testdata/confined"
)

// lines returns the numbers of the lines that match.
func (p plugin) lines(arguments object) (numbers []int) {
	p.t.Helper()
	arguments["limit"] = 500
	r := p.grep(arguments)
	if r.Error != "" || r.Truncated != "" || strings.Contains(r.Warning, "grep:") {
		p.t.Errorf("%q: error %q, truncated %q, warning %q", arguments["pattern"], r.Error, r.Truncated, r.Warning)
	}
	for _, match := range r.Matches {
		numbers = append(numbers, match.Line)
	}
	return numbers
}

func testPatterns(t *testing.T, load confined.Loader) {
	cases := []struct{ pattern, match, miss string }{
		{`\d{4}-\d\d`, "2026-01", "dddd-dd"},
		{`^\w+\s\S+\W\D$`, "größe\u00a0x!y", "a b!1"},
		{`\bfür\b`, "(für)", "dafür"},
		{`\bber`, "é ber", "über"},
		{`\<in\>`, "in", "inn"},
		{`a\Bb`, "ab", "a b"},
		{`<.+?>x*?y??$`, "<a>", "<>"},
		{`(?:ab){2}(?P<n>c)(?<m>d)`, "ababcd", "abcd"},
		{`(?i)straße ÉTÉ σοφός`, "STRAßE été ΣΟΦΌΣ", "strasse ete σοφος"},
		{`(?i)日本σ𐐀`, "日本ς𐐨", "日本s𐐨"},
		{`(?i:a)b|(?i)c(?-i)d`, "Ab", "AB CD"},
		{`(?i)^[а-я]+[^x]$`, "ДА!", "ДАX"},
		{`^[\w.\-]+@[\d\]]$`, "a.b-c@]", `a\@d`},
		{`^[\w-.]+$`, "a-.", "a+"},
		{`^[/\]$`, `\`, "]"},
		{`^[]^-]+[[:upper:]]$`, "]^-É", "]^-é"},
		{`[^\x00-\x7F]`, "é", "e"},
		{`^.{3}$`, "é😀x", "é😀"},
		{`^caf.$`, "caf\xe9", "caf\xe9\xe9"},
		{"^caf\ufffd$", "caf\xe9", "café"},
		{`\x41\u00e9\x{1F600}\t`, "Aé😀\t", "Aé😀t"},
		{`^\p{Lu}\pL\P{L}`, "Éa1", "éa1"},
		{`interface{}|func\(\) {`, "interface{}", "interface"},
		{`^a{,2})`, "aa)", "aaa)"},
		{`\b(\w+) \1\b`, "a the the", "the then"},
		{`\Aa[^\n]*\z`, "ab", "ba"},
		{`^.{300,}`, strings.Repeat("é", 300), strings.Repeat("é", 299)},
		{`^(a+)+\b\B|ok`, "ok", strings.Repeat("a", 5000)},
	}
	files := map[string]string{}
	for i, c := range cases {
		files[fmt.Sprint(i)] = c.miss + "\n" + c.match + "\n" + c.miss + "\r\n" + c.match + "\r\n"
	}
	for _, locale := range []string{"C", "C.UTF-8"} {
		t.Setenv("LC_ALL", locale)
		p := open(t, load, files)
		for i, c := range cases {
			if got := p.lines(object{"pattern": c.pattern, "paths": fmt.Sprint(i)}); !slices.Equal(got, []int{2, 4}) {
				t.Errorf("in %s, %s matches lines %v, want 2 and 4", locale, c.pattern, got)
			}
		}
	}
}

func testBadPatterns(t *testing.T, load confined.Loader) {
	p := open(t, load, nil)
	for pattern, mention := range map[string]string{
		`a(`: "Unmatched (", `[a`: "Unmatched [", `a\`: `lone \`, `*.go`: "nothing to repeat", `a{3,1}`: "backwards", `[z-a]`: "backwards",
		`a(?=b)`: "look-ahead", `(?<!a)b`: "look-behind", `(?x)a`: "(?x", `(?>a)`: "(?>", `a\nb`: `\n cannot match`, `\x00`: "NUL",
		`\p{Greek}`: `\p{Greek}`, `\Qa\E`: `\Q`, `\h`: `\h`, `\xZ`: "hexadecimal", `\1`: "no group", `[:alpha:]`: "[[:alpha:]]",
		`[[:nope:]]`: "no class", `[a-z&&[^b]]`: "&&", `[[=a=]]`: "[=x=]", `(a{1000}){1000}`: "too large",
		strings.Repeat("(", 1000): "nested", strings.Repeat("a", 20000): "16 KiB",
	} {
		if got := p.grep(object{"pattern": pattern}).Error; !strings.Contains(got, mention) {
			t.Errorf("%.40s: error %q, want it to mention %q", pattern, got, mention)
		}
	}
}

// testRandomPatterns compares the plugin and grep together with package regexp, under both grants.
func testRandomPatterns(t *testing.T, load confined.Loader) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(items string) string {
		all := strings.Split(items, "  ")
		return all[random.IntN(len(all))]
	}
	var pattern func(depth int) string
	pattern = func(depth int) (text string) {
		for range 1 + random.IntN(3) {
			switch n := random.IntN(10); {
			case n == 0:
				text += pick(`^  $  \b  \B  |`)
				continue
			case n < 3 && depth < 2:
				text += pick(`(  (?:  (?i:`) + pattern(depth+1) + pick(`)  |)  |`+pattern(depth+1)+`)`)
			default:
				text += pick(`a  b  B  1  →  ©  -  \.  \^  \]  \\  .  \d  \D  \w  \W  \s  \S  [ab]  [^a]  [^→1]  [a-z→]  [\^-]  [\]\[]  [^\w^]  [[:digit:].]`)
			}
			if random.IntN(3) == 0 {
				text += pick(`*  +  ?  *?  {2}  {0,2}  {2,}  {0}`)
			}
		}
		return text
	}
	// In package regexp \w is ASCII, so the lines have no other letters.
	lines := make([]string, 150)
	for i := range lines {
		for range random.IntN(7) {
			lines[i] += []string{"a", "a", "b", "A", "B", "1", "→", "©", "-", ".", "^", "]", "[", `\`, " ", "_"}[random.IntN(16)]
		}
	}
	files := map[string]string{"f": strings.Join(lines, "\n") + "\n"}
	p := open(t, load, files)
	for range 300 {
		text, word := pattern(0), random.IntN(8) == 0
		oracle := regexp.MustCompile(text)
		if word {
			oracle = regexp.MustCompile(`(^|\W)(` + text + `)(\W|$)`)
		}
		var want []int
		for i, line := range lines {
			if oracle.MatchString(line) {
				want = append(want, i+1)
			}
		}
		if got := p.lines(object{"pattern": text, "word": word}); !slices.Equal(got, want) {
			t.Fatalf("%s (word: %v) matches lines\n%v, want\n%v", text, word, got, want)
		}
	}
}

func testGlobs(t *testing.T, load confined.Loader) {
	files := map[string]string{}
	for _, name := range strings.Fields("a.go a.txt .env src/b.go src/é.md src/deep/c.go src/deep/c_test.go lib/src/d.go lib/[id].ts node_modules/e.js") {
		files[name] = "x\n"
	}
	p := open(t, load, files)
	// Each word is a glob to include, after - one to exclude, or after @ a path.
	for words, want := range map[string]string{
		"*.go":                       "a.go lib/src/d.go src/b.go src/deep/c.go src/deep/c_test.go",
		"**/*.go -src":               "a.go",
		"**/*.go -/src":              "a.go lib/src/d.go",
		"*.{md,txt}":                 "a.txt src/é.md",
		"{a.{go,txt},lib/*}":         "a.go a.txt lib/[id].ts",
		"./*.go":                     "a.go",
		"src/*.go":                   "src/b.go",
		"./src/**/*.go !*_test.go":   "src/b.go src/deep/c.go",
		"**/src/*.go":                "lib/src/d.go src/b.go",
		"src/** -src/deep/**":        "src/b.go src/é.md",
		"src/*/c.go src/deep/c.*":    "src/deep/c.go",
		"deep/":                      "src/deep/c.go src/deep/c_test.go",
		"?.md":                       "src/é.md",
		"[!a-c].go":                  "lib/src/d.go",
		`\[id\].ts`:                  "lib/[id].ts",
		"!**/src/** -*.{go,ts} -.*":  "a.txt",
		"node_modules/**":            "node_modules/e.js",
		"@src deep/* -*test*":        "src/deep/c.go",
		"@src/deep/ src/**/c.go":     "src/deep/c.go",
		"@src/deep -deep -c_test.go": "src/deep/c.go",
	} {
		arguments := map[string][]string{}
		for _, word := range strings.Fields(words) {
			key := map[byte]string{'-': "exclude", '@': "paths"}[word[0]]
			if key == "" {
				key, word = "include", " "+word
			}
			arguments[key] = append(arguments[key], word[1:])
		}
		r := p.grep(object{"pattern": "x", "include": arguments["include"], "exclude": arguments["exclude"], "paths": arguments["paths"]})
		var got []string
		for _, match := range r.Matches {
			got = append(got, match.Path)
		}
		slices.Sort(got)
		if strings.Join(got, " ") != want || r.Warning != "" {
			t.Errorf("%s selects %v, want %s (error %q, warning %q)", words, got, want, r.Error, r.Warning)
		}
	}
	for _, glob := range []string{".go", "src", "*.go,*.txt", "deep/*.go"} {
		p.want(`{"pattern": "x", "include": "`+glob+`"}`, `{"matches": [], "warning": "<any>No file was searched<any>"}`)
	}
	p.want(`{"pattern": "y", "include": "src/*.go"}`, `{"matches": []}`)
	for glob, mention := range map[string]string{"*.{go": "not closed", "*.@(go|md)": "extended globs", "{1..3}": "ranges", "../*": "relative", "!a": "leading !", strings.Repeat("{a,b}", 30): "256"} {
		p.want(`{"pattern": "x", "exclude": "`+glob+`"}`, `{"code": "invalid", "error": "<any>`+mention+`<any>"}`)
	}
}
