//! Converts between a caller's paths, which start at the folder that git runs in, and git's,
//! which start at the top of the repository. The top itself is the empty path.

use std::char::REPLACEMENT_CHARACTER;

/// Decodes a name with one U+FFFD for each invalid byte, so that [`pathspecs`] can select it again.
pub fn name(bytes: &[u8]) -> String {
    let mut name = String::new();
    for chunk in bytes.utf8_chunks() {
        name.push_str(chunk.valid());
        name.extend(chunk.invalid().iter().map(|_| REPLACEMENT_CHARACTER));
    }
    name
}

/// Resolves `path` from `folder`, unless it is absolute or leads above the top.
pub fn join(folder: &str, path: &str) -> Option<String> {
    if path.starts_with('/') {
        return None;
    }
    let mut joined = Vec::new();
    for part in parts(folder).chain(parts(path)) {
        match part {
            ".." => _ = joined.pop()?,
            _ => joined.push(part),
        }
    }
    Some(joined.join("/"))
}

/// Undoes [`join`], and keeps the slash that ends a folder.
pub fn relative(folder: &str, path: &str) -> String {
    let shared = parts(folder)
        .zip(parts(path))
        .take_while(|(a, b)| a == b)
        .count();
    let up = parts(folder).skip(shared).map(|_| "..");
    let steps: Vec<_> = up.chain(parts(path).skip(shared)).collect();
    let slash = if path.ends_with('/') { "/" } else { "" };
    match steps[..] {
        [] => format!(".{slash}"),
        _ => steps.join("/") + slash,
    }
}

/// Reports whether `path` is `folder` or lies in it.
pub fn within(folder: &str, path: &str) -> bool {
    let mut path = parts(path);
    parts(folder).all(|part| path.next() == Some(part))
}

/// Returns the words that make git select a file or folder, whatever its name contains.
pub fn pathspecs(path: &str) -> Vec<String> {
    let literal = format!(":(top,literal){path}");
    if !path.contains(REPLACEMENT_CHARACTER) {
        return vec![literal];
    }
    // A request carries only UTF-8, so a wildcard must stand for each byte that is not.
    let mut pattern = String::from(":(top)");
    for c in path.chars() {
        match c {
            REPLACEMENT_CHARACTER => pattern.push_str("[!\x01-\x7f]"),
            '*' | '?' | '[' | '\\' => pattern.extend(['\\', c]),
            _ => pattern.push(c),
        }
    }
    vec![literal, format!("{pattern}/*"), pattern]
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}
