//! The mappings as a page of the manual.

use crate::formats::FORMATS;
use crate::mapping::{Format, Joined};

/// A section of Markdown for each built-in mapping, made from the tables that the reader uses.
pub fn mappings_as_markdown() -> String {
    FORMATS.iter().map(section).collect::<Vec<_>>().join("\n")
}

fn section(format: &Format) -> String {
    let Format { label, name, kind, severity, .. } = format;
    let coded = |texts: &[&str], between| {
        texts.iter().map(|text| format!("`{text}`")).collect::<Vec<_>>().join(between)
    };
    let mut rows = vec![
        ("Recognised by".to_owned(), coded(format.recognised_by, " or ")),
        ("Ignored unless".to_owned(), coded(&[format.only], "").replace("``", "")),
    ];
    rows.extend(
        format.fields.iter().map(|(field, paths)| (format!("{field:?}"), coded(paths, ", "))),
    );
    let joined = format.joined.map(|joined| match joined {
        Joined::Anywhere(separator) => format!("`{separator}`"),
        Joined::InCells(separator) => format!("`{separator}` in a table"),
    });
    rows.push(("Hosts and users are split at".into(), joined.unwrap_or_default()));
    let bands = severity.bands.iter().map(|(lowest, severity)| format!("from {lowest} {severity}"));
    let words = severity.own_words.iter().map(|(word, severity)| format!("{word} {severity}"));
    rows.push(("Severity scale".into(), bands.chain(words).collect::<Vec<_>>().join(", ")));
    let statuses = format.status.iter().map(|(word, status)| format!("{word}: {status}"));
    rows.push(("Status codes".into(), statuses.collect::<Vec<_>>().join(", ")));
    let verdict = format.verdict.map(|verdict| verdict.to_string());
    rows.push(("Default verdict".into(), verdict.unwrap_or_default()));
    rows.retain(|(_, text)| !text.is_empty());
    let rows: String = rows.iter().map(|(name, text)| format!("| {name} | {text} |\n")).collect();
    format!("### {label}\n\n`format = \"{name}\"`, {kind}.\n\n| What | Where |\n|---|---|\n{rows}")
}
