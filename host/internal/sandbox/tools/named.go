package tools

import (
	"encoding/pem"
	"path/filepath"
	"strings"

	"github.com/shellhost/shellhost/host/internal/secret"
)

// addNamed shows a file or a folder that a setting or a variable names.
func (f *finder) addNamed(path string) {
	if !f.mayName(path) {
		return
	}
	text, _ := f.read(path, maxSettings)
	if secret.HasPrivateKey(text) && strings.Contains(text, "-----END") {
		f.warn("shells cannot read %s, since it has a private key", path)
	} else if kept := withoutSecretURLs(text); kept != text {
		f.put(Setting{Path: path, Text: kept})
	} else {
		add(&f.kit.Named, path)
	}
}

// withoutSecretURLs cleans the URLs in a text of any format, such as pip's constraints.
func withoutSecretURLs(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return anyURL().ReplaceAllStringFunc(text, func(url string) string {
		if kept, ok := secret.Remove(url); ok {
			return kept
		}
		return secret.UnusableURL
	})
}

// mayName warns of a path that may not be shown, since git for one goes on without it.
func (f *finder) mayName(path string) bool {
	if path == "" || f.inWorkspace(path) {
		return false
	}
	why := f.objection(path)
	exists := f.follow(path).exists
	if why != "" && exists {
		f.warn("shells cannot read %s, which a setting or a variable names, since %s", path, why)
	}
	if why == "" && !f.isSystem(f.follow(path).target) {
		add(&f.kit.Sources, path)
	}
	return why == "" && exists
}

// addHooks shows a folder of git's hooks with what its links lead to, since git skips a link that leads nowhere.
func (f *finder) addHooks(dir string) {
	if f.mayName(dir) {
		add(&f.kit.Named, dir)
		f.addPrograms(dir)
	}
}

// addCertificates shows a file of certificates, or those in a folder. Of a file that also has
// a private key shells get a copy without it, to which variables can point.
func (f *finder) addCertificates(path string, variables ...string) {
	if !f.mayName(path) {
		return
	}
	e := f.follow(path)
	switch {
	case f.isSystem(e.target):
		add(&f.kit.Named, path)
	case e.mode.IsDir():
		for _, item := range f.list(path) {
			if file := filepath.Join(path, item.Name()); f.follow(file).isFile() && !f.isUntrusted(file) && f.objection(file) == "" {
				if text, _ := f.read(file, maxCertificates); strings.Contains(text, "CERTIFICATE-----") && !secret.HasPrivateKey(text) {
					add(&f.kit.Named, file)
				}
			}
		}
	default:
		if text, _ := f.read(path, maxCertificates); secret.HasPrivateKey(text) {
			f.put(Setting{Path: path, Text: onlyCertificates(text), Variables: variables})
		} else if len(text) < maxCertificates {
			add(&f.kit.Named, path)
		}
	}
}

const maxCertificates = 16 << 20

func onlyCertificates(text string) string {
	var kept strings.Builder
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, "CERTIFICATE") {
			kept.Write(pem.EncodeToMemory(block))
		}
	}
	return kept.String()
}
