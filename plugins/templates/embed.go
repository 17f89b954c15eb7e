// Package templates contains what "shellhost new" starts a plugin from.
package templates

import "embed"

// FS has a folder for each language. In a file's name, a trailing .tmpl is to
// be dropped and gitignore means .gitignore; in its text, {{name}} stands for
// the plugin's name. TypeScript's files are named one by one, so that a
// node_modules beside them is never embedded.
//
//go:embed go rust assemblyscript c
//go:embed typescript/README.md typescript/gitignore typescript/package.json typescript/tsconfig.json
//go:embed typescript/shellhost.yaml typescript/scenarios typescript/src
var FS embed.FS
