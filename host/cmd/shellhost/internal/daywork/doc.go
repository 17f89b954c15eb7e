// Package daywork has the tests that do a developer's day of work through the built shellhost
// command, with the defaults of serve. They need the tools that .ci/toolchains installs,
// and so have the build tag polyglot; task test:day runs them.
package daywork
