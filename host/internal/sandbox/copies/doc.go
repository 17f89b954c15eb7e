// Package copies makes the newer of two versions of a file win in a store.
//
// A store is an overlay with the option userxattr. Its lower folder is the user's, and its upper one has what the sandbox
// wrote and deleted. The kernel always prefers the upper folder, so this package removes from it what the user has since
// superseded. It never writes to the lower one, and follows no link below either.
//
// A file's twin is what has its path on the other side. Change times alone cannot order the two: a deleted file has none,
// a folder that is moved into place keeps those of its files, and an overlay's whiteouts are hard links that share one. So each
// pair is remembered. If one side has changed since, it wins. If both have, the later change time does, and then the later event.
// What the sandbox wrote stays if nothing tells the order, and for as long as it is open.
package copies
