// Package sidebyside contains the benchmarks that measure the built shellhost
// command from outside, beside floors and other tools. docs/performance.md has
// the results and the method.
package sidebyside
