//! The mappings as a page of the manual.

use crate::formats::FORMATS;
use crate::mapping::{Embedded, Format, Joined};
use crate::time::DateOrder;

/// A section of Markdown for each built-in mapping, made from the tables that the reader uses.
pub fn mappings_as_markdown() -> String {
    FORMATS.iter().map(section).collect::<Vec<_>>().join("\n")
}

fn section(format: &Format) -> String {
    // The index tells mappings apart by this text, so it must show every field that is data.
    let Format {
        name,
        label,
        kind,
        prefix,
        recognised_by,
        only,
        embedded,
        fields,
        joined,
        severity,
        status,
        date_order,
        verdict,
        category,
        extractor: _,
    } = format;
    let mut rows = vec![
        ("Recognised by".to_owned(), coded(recognised_by, " or ")),
        ("Ignored unless".to_owned(), coded(&[only], "").replace("``", "")),
    ];
    let unpacked = embedded.iter().map(|(path, how)| format!("`{path}` as {}", described(*how)));
    rows.push(("Unpacked".into(), unpacked.collect::<Vec<_>>().join("; ")));
    rows.extend(fields.iter().map(|(field, paths)| (format!("{field:?}"), coded(paths, ", "))));
    let joined = joined.map(|joined| match joined {
        Joined::Anywhere(separator) => format!("`{separator}`"),
        Joined::InCells(separator) => format!("`{separator}` in a table"),
    });
    rows.push(("Hosts and users are split at".into(), joined.unwrap_or_default()));
    let bands = severity.bands.iter().map(|(lowest, severity)| format!("from {lowest} {severity}"));
    let words = severity.own_words.iter().map(|(word, severity)| format!("{word} {severity}"));
    rows.push(("Severity scale".into(), bands.chain(words).collect::<Vec<_>>().join(", ")));
    let statuses = status.iter().map(|(word, status)| format!("{word}: {status}"));
    rows.push(("Status codes".into(), statuses.collect::<Vec<_>>().join(", ")));
    let order = date_order.map(|order| match order {
        DateOrder::DayFirst => "day first",
        DateOrder::MonthFirst => "month first",
    });
    rows.push(("Dates".into(), order.unwrap_or_default().into()));
    rows.push(("Ids start with".into(), coded(prefix.as_slice(), "")));
    let verdict = verdict.map(|verdict| verdict.to_string());
    rows.push(("Default verdict".into(), verdict.unwrap_or_default()));
    rows.push(("Category of all entries".into(), coded(category.as_slice(), "")));
    rows.retain(|(_, text)| !text.is_empty());
    let rows: String = rows.iter().map(|(name, text)| format!("| {name} | {text} |\n")).collect();
    format!("### {label}\n\n`format = \"{name}\"`, {kind}.\n\n| What | Where |\n|---|---|\n{rows}")
}

fn coded(texts: &[&str], between: &str) -> String {
    texts.iter().map(|text| format!("`{text}`")).collect::<Vec<_>>().join(between)
}

fn described(how: Embedded) -> String {
    match how {
        Embedded::Json => "JSON".into(),
        Embedded::Pairs { separators, assign } => {
            let separators: Vec<_> = separators.iter().map(|one| format!("`{one:?}`")).collect();
            let text = format!("`name{assign}value` between {}", separators.join(" or "));
            text.replace('|', "\\|")
        }
        Embedded::SplunkPairs => "Splunk's pairs".into(),
        Embedded::UrlPath { host } => format!("the path of a URL on `{host}`"),
    }
}
