//! The copy of the source that holds the switches, and its build.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::libtest::Suite;
use super::switch::Rewritten;
use crate::project::{self, files_below, root, target_dir};

/// The rewritten files, by their paths in the checkout.
pub(super) type Changes<'a> = BTreeMap<&'a str, Rewritten>;

pub(super) struct Scratch {
    folder: PathBuf,
    /// Two runs at once would overwrite each other's copy.
    _lock: File,
}

pub(super) enum Build<'a> {
    Done(BTreeMap<&'a str, Suite>),
    /// The compiler's errors, by the switch in whose branch they lie.
    Rejected(BTreeMap<usize, String>),
}

impl Scratch {
    pub(super) fn lock() -> Result<Self> {
        let folder = target_dir().join("break-a-guard");
        fs::create_dir_all(folder.join("source"))?;
        let lock = File::create(folder.join("lock"))?;
        lock.lock()?;
        Ok(Self { folder, _lock: lock })
    }

    pub(super) fn build<'a>(
        &self,
        changes: &Changes<'_>,
        suites: &BTreeSet<&'a str>,
    ) -> Result<Build<'a>> {
        self.update(changes)?;
        let arguments = "build --locked --workspace --keep-going --quiet --message-format json";
        let mut build = project::cargo_in_copy(&self.folder, arguments)?;
        // Each test runs only a few times here, which does not pay for what .ci/cargo.toml asks.
        for name in ["soc-core", "soc-formats", "soc-store"] {
            build.args(["--config", &format!("profile.dev.package.{name}.opt-level=0")]);
        }
        let built = build.args(suites.iter().flat_map(|suite| ["--test", suite])).output()?;
        let messages = String::from_utf8_lossy(&built.stdout);
        if built.status.success() {
            let locate = |suite: &&'a str| {
                let (program, package) = project::executable(&messages, suite)?;
                Ok((*suite, Suite { program, package }))
            };
            return Ok(Build::Done(suites.iter().map(locate).collect::<Result<_>>()?));
        }
        let (rejected, others) = attribute_errors(&messages, changes);
        let stderr = String::from_utf8_lossy(&built.stderr);
        ensure!(!rejected.is_empty(), "the scratch copy does not build:\n{others}{stderr}");
        Ok(Build::Rejected(rejected))
    }

    /// Files that are the same keep their times, and are not rebuilt.
    fn update(&self, changes: &Changes<'_>) -> Result<()> {
        let (source, files) = (self.folder.join("source"), files_below(root())?);
        for gone in files_below(&source)?.difference(&files) {
            fs::remove_file(source.join(gone))?;
        }
        for file in &files {
            let (original, copy) = (root().join(file), source.join(file));
            let bytes = match file.to_str().and_then(|file| changes.get(file)) {
                Some(rewritten) => rewritten.text.clone().into_bytes(),
                None => fs::read(&original)?,
            };
            if fs::read(&copy).ok().as_ref() != Some(&bytes) {
                fs::create_dir_all(copy.parent().unwrap_or(&source))?;
                fs::write(&copy, bytes)?;
            }
            fs::set_permissions(&copy, fs::metadata(&original)?.permissions())?;
        }
        Ok(())
    }
}

/// Splits the errors in cargo's JSON messages into those of each switch, and the rest.
fn attribute_errors(messages: &str, changes: &Changes<'_>) -> (BTreeMap<usize, String>, String) {
    let (mut rejected, mut others) = (BTreeMap::<_, String>::new(), String::new());
    for message in messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        let text = |pointer| message.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        if text("/message/level") == "error" {
            let spans = message.pointer("/message/spans").and_then(Value::as_array);
            let switch = spans.into_iter().flatten().find_map(|span| switch_at(span, changes));
            let errors = switch.map_or(&mut others, |switch| rejected.entry(switch).or_default());
            errors.push_str(text("/message/rendered"));
        }
    }
    (rejected, others)
}

/// The switch whose branch holds a span, or the macro call that the span was expanded from.
fn switch_at(span: &Value, changes: &Changes<'_>) -> Option<usize> {
    let offset = usize::try_from(span.get("byte_start")?.as_u64()?).ok()?;
    let file = changes.get(span.get("file_name")?.as_str()?);
    let branch = file.and_then(|file| file.branches.iter().find(|(_, at)| at.contains(&offset)));
    match branch {
        Some((switch, _)) => Some(*switch),
        None => switch_at(span.pointer("/expansion/span")?, changes),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_error_is_charged_to_the_branch_that_holds_it() {
        let branches = vec![(1, 10..20), (2, 20..30), (3, 30..40)];
        let changes = Changes::from([("a.rs", Rewritten { text: String::new(), branches })]);
        let span = |file, offset| json!({"file_name": file, "byte_start": offset});
        let in_macro =
            json!({"file_name": "b.rs", "byte_start": 15, "expansion": {"span": span("a.rs", 25)}});
        let messages = [
            ("error", "direct", span("a.rs", 15)),
            ("error", "expanded", in_macro),
            ("warning", "unused", span("a.rs", 35)),
            ("error", "elsewhere", span("b.rs", 35)),
        ]
        .map(|(level, text, span)| {
            json!({"message": {"level": level, "rendered": text, "spans": [span]}}).to_string()
        });
        let (rejected, others) = attribute_errors(&messages.join("\n"), &changes);
        assert_eq!(rejected, BTreeMap::from([(1, "direct".into()), (2, "expanded".into())]));
        assert_eq!(others, "elsewhere");
    }
}
