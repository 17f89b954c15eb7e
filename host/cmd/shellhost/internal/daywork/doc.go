// Package daywork has the test that does a developer's day of work through the
// built shellhost command, with its sandbox on. It needs Go, npm, Python and Cargo,
// and so has the build tag polyglot; task test:day runs it.
package daywork
