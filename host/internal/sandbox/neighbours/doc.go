// Package neighbours finds what processes outside a sandbox are using in the folders that it sees.
//
// PostgreSQL keeps a second server off its data with a pid and a System V segment, and neither means anything in another
// namespace. A Unix socket can be reached by whoever sees its file, unless Landlock is new enough to refuse it.
//
// Only processes that the host can inspect in /proc are found: those of its user, in its PID namespace or one below.
package neighbours
