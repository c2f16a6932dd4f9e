//! A program's path, which each log spells in its own way.

use super::fold;

/// What Windows calls its own folder.
const WINDOWS: [&str; 3] = ["systemroot", "%systemroot%", "%windir%"];

/// `a.exe` of `C:\Tools\a.exe`, and of `a.exe`.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['\\', '/']).next().unwrap_or(path)
}

/// The file's name in the form in which names are compared.
pub(crate) fn stem(path: &str) -> String {
    // Linux adds this once a running program's file is removed or replaced.
    let name = fold(file_name(path.trim_matches('"')).trim_end_matches(" (deleted)"));
    name.strip_suffix(".exe").unwrap_or(&name).to_owned()
}

/// Whether two files are in one folder. `None` unless both paths are absolute.
pub(crate) fn same_folder(a: &str, b: &str) -> Option<bool> {
    let (a, b) = (fold(a), fold(b));
    let ((root, a), (other_root, b)) = (folders(&a)?, folders(&b)?);
    let ends_alike = a.iter().rev().zip(b.iter().rev()).all(|(a, b)| same_part(a, b));
    let starts_alike = match (root, other_root) {
        (Root::Drive(one), Root::Drive(other)) if one != other => false,
        // A drive may be mapped to any folder of a share.
        (Root::Drive(_), Root::Share) => a.len() < b.len(),
        (Root::Share, Root::Drive(_)) => a.len() > b.len(),
        _ => a.len() == b.len(),
    };
    Some(ends_alike && starts_alike)
}

enum Root<'p> {
    Drive(&'p str),
    Share,
    /// Unix's root, or a volume whose letter is not given.
    Local,
}

/// Where a folded path starts, and the folders from there to its file.
fn folders(path: &str) -> Option<(Root<'_>, Vec<&str>)> {
    let path = path.trim_matches('"');
    let mut parts = Vec::new();
    for part in path.split(['\\', '/']) {
        match part {
            "" | "." | "?" | "??" | "globalroot" if parts.is_empty() => {}
            "" | "." => {}
            ".." => _ = parts.pop()?,
            "sysnative" => parts.push("system32"),
            _ => parts.push(part),
        }
    }
    parts.pop();
    let (root, rest) = match parts.as_slice() {
        [drive, rest @ ..] if drive.len() == 2 && drive.ends_with(':') => {
            (Root::Drive(drive), rest)
        }
        [first, rest @ ..] if WINDOWS.contains(first) => {
            return Some((Root::Local, [&["windows"], rest].concat()));
        }
        _ if !path.starts_with(['\\', '/']) => return None,
        // `/bin`, `/sbin` and `/lib` are links into `/usr`, and macOS has `/tmp` in `/private`.
        ["usr", "bin" | "sbin" | "lib" | "lib64", ..] | ["private", "tmp" | "var" | "etc", ..] => {
            (Root::Local, parts.get(1..)?)
        }
        all if path.starts_with('/') => (Root::Local, all),
        ["device", "mup", rest @ ..] | ["unc", rest @ ..] => (Root::Share, rest),
        ["device", _, rest @ ..] => (Root::Local, rest),
        [volume, rest @ ..] if volume.starts_with("volume{") => (Root::Local, rest),
        all if path.starts_with(r"\\") => (Root::Share, all),
        all => (Root::Local, all),
    };
    Some((root, rest.to_vec()))
}

/// `progra~1` is short for `program files`. Only two letters are sure to be kept.
fn same_part(a: &str, b: &str) -> bool {
    let is_short_for = |short: &str, long: &str| {
        let letters = long.chars().filter(|c| !" .".contains(*c));
        let is_numbered = short.split_once('~').is_some_and(|(start, _)| start.len() <= 6);
        is_numbered && !long.contains('~') && short.chars().take(2).eq(letters.take(2))
    };
    a == b || is_short_for(a, b) || is_short_for(b, a)
}
