//! What the fuzzer starts from: the fixtures, the demo, the formats' samples, the parsers' words.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use walkdir::WalkDir;

const MAX_SEED: usize = 2048;

/// Each text, with the name of its file.
static SAMPLES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let folders = ["fixtures/formats", "data/records", "crates/soc-formats/formats"];
    let mut samples = Vec::new();
    for (name, text) in folders.iter().flat_map(|folder| files(&root().join(folder))) {
        if name.ends_with(".toml") {
            let format: toml::Table = text.parse().unwrap();
            let texts = format["sample"].as_array().unwrap().iter().map(|it| it["text"].as_str());
            samples.extend(texts.map(|text| (name.clone(), text.unwrap().to_owned())));
        } else {
            samples.push((name, text));
        }
    }
    samples
});

pub(crate) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub(crate) fn source(path: &str) -> PathBuf {
    root().join("crates").join(path)
}

fn files(path: &Path) -> impl Iterator<Item = (String, String)> + use<> {
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| {
        let text = String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).into_owned();
        (entry.file_name().to_string_lossy().into_owned(), text)
    })
}

/// The starts of the samples that are wanted, by their file's name or their text.
pub(crate) fn samples(is_wanted: impl Fn(&str, &str) -> bool) -> Vec<Vec<u8>> {
    let wanted = SAMPLES.iter().filter(|(name, text)| is_wanted(name, text));
    wanted.map(|(_, text)| text.bytes().take(MAX_SEED).collect()).collect()
}

/// The samples whose file's name has one of these parts.
pub(crate) fn samples_of(parts: &[&str]) -> Vec<Vec<u8>> {
    samples(|name, _| parts.iter().any(|part| name.contains(part)))
}

pub(crate) fn lines_with(marks: &[&str]) -> Vec<Vec<u8>> {
    let lines = SAMPLES.iter().flat_map(|(_, text)| text.split_inclusive('\n'));
    lines.filter(|line| marks.iter().any(|mark| line.contains(mark))).map(Vec::from).collect()
}

/// The texts that stand in JSON under a key that fits the regular expression.
pub(crate) fn values_of(key: &str) -> Vec<Vec<u8>> {
    let member = Regex::new(&format!(r#""(?:{key})": *(?<value>"(?:[^"\\]|\\.)*")"#)).unwrap();
    let found = SAMPLES.iter().flat_map(|(_, text)| member.captures_iter(text));
    let values = found.filter_map(|it| serde_json::from_str::<String>(&it["value"]).ok());
    BTreeSet::from_iter(values).into_iter().map(Vec::from).collect()
}

/// The short string literals of these sources, in libFuzzer's notation. Without a sanitizer it
/// cannot learn them from `memcmp`.
pub(crate) fn dictionary(sources: &[&str]) -> String {
    let literal = Regex::new(r#"'\\?.'|"((?:[^"\\]|\\[\s\S])*)""#).unwrap();
    let mut words = BTreeSet::from(["\u{feff}", "\r\n", "\\\\", "İ", "😀"].map(String::from));
    for (_, text) in sources.iter().flat_map(|path| files(&source(path))) {
        let literals = literal.captures_iter(&text).filter_map(|it| it.get(1).and(it.get(0)));
        words.extend(literals.filter_map(|it| serde_json::from_str(it.as_str()).ok()));
    }
    let short = words.iter().filter(|word| (1..=24).contains(&word.len()));
    let escaped = |word: &String| String::from_iter(word.bytes().map(|it| format!("\\x{it:02x}")));
    short.map(|word| format!("\"{}\"\n", escaped(word))).collect()
}
