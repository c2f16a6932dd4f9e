//! What a command line names.

use crate::text::path::file_name;

/// A longer command line is a script, which nobody passes as an argument.
const MAX_CHARS: usize = 500;
/// Windows and Linux allow no longer name.
const MAX_NAME_BYTES: usize = 255;

/// The endings by which a word is taken for a file's name. `com` would take in every domain.
const EXTENSIONS: &[&str] = &[
    "7z", "asp", "aspx", "bat", "bin", "cab", "chm", "cmd", "cpl", "csv", "dat", "dit", "dll",
    "dmg", "dmp", "doc", "docm", "docx", "dylib", "elf", "exe", "gif", "gz", "hta", "htm", "html",
    "img", "inf", "ini", "iso", "jar", "jpg", "js", "jse", "jsp", "kirbi", "lnk", "log", "msc",
    "msi", "ocx", "pdf", "pem", "pfx", "php", "pkg", "pl", "png", "pptm", "pptx", "ps1", "psd1",
    "psm1", "py", "rar", "rb", "reg", "rtf", "scr", "sct", "sh", "so", "sys", "tar", "tgz", "tmp",
    "txt", "vbe", "vbs", "vhd", "wsf", "xll", "xls", "xlsm", "xlsx", "xml", "xsl", "zip",
];

/// The program of a text that is a program or a command line. None if it does not start with one.
pub(super) fn program(text: &str) -> Option<&str> {
    let text = text.trim();
    let quoted = text.strip_prefix('"').or_else(|| text.strip_prefix("\\\""));
    let program = match (quoted, text.split_once(char::is_whitespace)) {
        (Some(quoted), _) => quoted.split_once('"')?.0.trim_end_matches('\\'),
        (None, None) => text,
        (None, Some((word, _))) if has_extension(word) => word,
        // `C:\Program Files\a.exe` may stand without quotes.
        (None, Some((word, _))) if word.contains('\\') => path_with_spaces(text)?,
        (None, Some((word, _))) if word.contains('/') || !is_capitalised(word) => word,
        (None, Some(_)) => return None,
    };
    let is_plain = |c: char| c.is_alphanumeric() || " ._-+~()".contains(c);
    let name = file_name(program);
    (name.chars().all(is_plain) && name.contains(char::is_alphabetic)).then_some(program)
}

/// As the first word of a product's name or a sentence is.
fn is_capitalised(word: &str) -> bool {
    word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase)
}

fn path_with_spaces(text: &str) -> Option<&str> {
    let ends = text.match_indices(' ').map(|(at, _)| at).chain([text.len()]);
    let path = ends.filter_map(|end| text.get(..end)).find(|path| has_extension(path))?;
    let has_arguments = path.contains(['"', '/']) || path.contains(" -");
    (!has_arguments && path.matches(':').count() <= 1).then_some(path)
}

fn has_extension(name: &str) -> bool {
    let dot = name.bytes().rev().take(6).position(|byte| byte == b'.');
    let parts = dot.and_then(|dot| name.split_at_checked(name.len() - dot));
    parts.is_some_and(|(stem, end)| {
        stem.len() > 1 && EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(end))
    })
}

/// The names of the programs, scripts and documents in it.
pub(super) fn file_names(line: &str) -> impl Iterator<Item = &str> {
    let ends_word = |c: char| c.is_whitespace() || "\"'`,;|&<>=?#".contains(c);
    let words = line.split(ends_word).flat_map(|word| {
        // Neither a URL's host nor a mail address is a file, though it may end in `.sh` or `.zip`.
        let after_host = |(_, rest)| str::split_once(rest, '/').map_or("", |(_, path)| path);
        word.split_once("://").map_or(word, after_host).split(['\\', '/', ':'])
    });
    let names = words.flat_map(|word| {
        // `a(1).zip` is one name, `load(a.dll)` holds one, and `console.log(` is a call.
        let is_whole = has_extension(word) && has_paired_brackets(word);
        let ends_name = move |c: char| !is_whole && "()[]{}".contains(c);
        let pieces = word.split_inclusive(ends_name).filter(|piece| !piece.ends_with('('));
        pieces.map(move |piece| piece.trim_end_matches(ends_name))
    });
    // Only quotes show where a name with spaces starts.
    let quoted = line.split('"').skip(1).step_by(2).filter(|text| is_one_path(text));
    quoted.map(file_name).filter(|name| name.contains(' ')).chain(names).filter(|name| {
        has_extension(name) && name.len() <= MAX_NAME_BYTES && !name.contains(['*', '$', '@'])
    })
}

fn has_paired_brackets(word: &str) -> bool {
    [('(', ')'), ('[', ']'), ('{', '}')]
        .iter()
        .all(|(open, close)| word.matches(*open).count() == word.matches(*close).count())
}

/// A Windows path from its drive on, and not a command with arguments.
fn is_one_path(text: &str) -> bool {
    text.get(1..3) == Some(":\\") && path_with_spaces(text) == Some(text)
}

/// Whether the whole of it is worth comparing: it says more than its program, on one short line.
pub(super) fn is_identifier(line: &str) -> bool {
    let line = line.trim();
    line.chars().nth(MAX_CHARS).is_none()
        && !line.contains(char::is_control)
        && program(line) != Some(line.trim_matches('"'))
}
