package tools

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/shellhost/shellhost/host/internal/secret"
)

var mavenKeys = &keys{
	keep: `settings.localrepository settings.plugingroups.* settings.mirrors.* settings.activeprofiles.* settings.servers.server.id
		settings.repositories.* settings.pluginrepositories.* toolchains.*
		settings.profiles.profile.id settings.profiles.profile.activation.* settings.profiles.profile.repositories.* settings.profiles.profile.pluginrepositories.*
		settings.profiles.profile.properties.maven.* *version *encoding *home *repository *.skip`,
	drop:       "settings.proxies.proxy.username settings.servers.server.configuration.*",
	urls:       "*url",
	proxies:    "settings.proxies.*",
	toolchains: "toolchains.toolchain.configuration.jdkhome",
	moves:      map[string]string{"settings.localrepository": mavenRepository},
}

// mavenRepository stands for a variable, which Maven lacks.
const mavenRepository = "maven.repo.local"

var xmlFormat = format{clean: cleanXML, failing: func(message string) string { return message + "\n" }}

// An element is an open one of an XML document, with what is kept of its content so far.
type element struct {
	key, tag       string
	text, children strings.Builder
	hasChildren    bool
}

func cleanXML(r *reader, text string) (string, error) {
	if !utf8.ValidString(text) {
		text, _ = charmap.Windows1252.NewDecoder().String(text) // Every byte has a meaning there.
	}
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	open := []*element{{}}
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return open[0].children.String(), nil
		} else if err != nil {
			line, _ := decoder.InputPos()
			return "", fmt.Errorf("its line %d is not XML", line)
		}
		top := open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			top.hasChildren = true
			open = append(open, &element{key: below(top.key, token.Name.Local), tag: token.Name.Local})
		case xml.CharData:
			top.text.Write(token)
		case xml.Comment:
			r.changed = r.changed || !r.isSystem(r.path) && (r.Isolated || secret.Mentions(string(token)) || strings.Contains(string(token), "@"))
		case xml.EndElement:
			open = open[:len(open)-1]
			open[len(open)-1].children.WriteString(r.filterElement(top, len(open)-1))
		}
	}
}

// filterElement returns what the copy has for an element.
func (r *reader) filterElement(e *element, depth int) string {
	indent := strings.Repeat("  ", depth)
	content := "\n" + e.children.String() + indent
	if text := strings.TrimSpace(e.text.String()); !e.hasChildren && text != "" {
		kept, ok := r.filter(e.key, text)
		// A property's name may have dots, as in gpg.passphrase.value.
		if !ok || secret.IsNamed(e.tag, text) {
			r.changed = true
			return ""
		}
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(kept)) // A Builder takes all.
		content = escaped.String()
	} else if e.children.Len() == 0 && depth > 0 {
		return ""
	}
	return indent + "<" + e.tag + ">" + content + "</" + e.tag + ">\n"
}

// prepareMaven finds Maven's installation, which has the settings of the whole machine.
func prepareMaven(f *finder) {
	if mvn := f.lookPath("mvn"); strings.HasSuffix(mvn, "/bin/mvn") {
		f.usual["MAVEN_HOME"] = strings.TrimSuffix(mvn, "/bin/mvn")
	}
}

// finishJava follows the options in variables that name a repository, settings or a trust store.
func finishJava(f *finder) {
	for name := range strings.FieldsSeq("JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS JAVA_OPTS GRADLE_OPTS MAVEN_OPTS MAVEN_ARGS") {
		previous := ""
		for word := range strings.FieldsSeq(f.variable(name)) {
			option, value, joined := strings.Cut(word, "=")
			if !joined {
				option = previous
				value = word
			}
			previous = word
			switch path := f.absolute(strings.Trim(value, `"'`)); {
			case path == "":
			case option == "-D"+mavenRepository:
				f.show(&f.kit.Stores, path)
			case option == "-Djavax.net.ssl.trustStore":
				f.addCertificates(path)
			case name == "MAVEN_ARGS" && matchesAny("-s --settings -gs --global-settings -t --toolchains", option):
				f.addSetting(path, file{format: xmlFormat, keys: mavenKeys}, nil)
				f.show(&f.kit.Stores, f.place(mavenRepository))
			}
		}
	}
}
