package tools

// CleanNpmrc returns the copy of an .npmrc. It looks at no file, whatever a fuzzer has the text name.
func CleanNpmrc(env []string, text string) string {
	blind := *npmKeys
	blind.certificates = ""
	blind.toolchains = ""
	f := &finder{User: User{Proxies: true}, locator: locator{env: env, moved: map[string]string{}}}
	copied, _ := cleanNpm(&reader{finder: f, file: file{keys: &blind}, trusted: true}, text)
	return copied
}
