// Package sdk contains the guest kits, for "shellhost new" to copy into a plugin.
package sdk

import "embed"

// FS has a folder of source files for each language. They are named one by one
// so that what a build leaves beside them is never embedded.
//
//go:embed go/*.go go/guest/*.go
//go:embed rust/Cargo.toml rust/src/*.rs
//go:embed assemblyscript/assembly/*.ts
//go:embed c/*.h
//go:embed typescript/tsconfig.json typescript/*.ts typescript/runtime/*.ts typescript/build/*.mjs typescript/build/*.wat
var FS embed.FS
