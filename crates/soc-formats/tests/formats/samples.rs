//! Each built-in format is tested by the samples in its file.

use crate::support::format_files;

#[test]
fn every_format_reads_its_samples() {
    let check = |(name, text): (String, String)| {
        Some(format!("{name}: {}", soc_formats::check_format(&text).err()?))
    };
    let faults: Vec<_> = format_files().into_iter().filter_map(check).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_format_has_a_sample_and_is_compiled_in() {
    let table = soc_formats::mappings_as_markdown();
    let is_whole = |(name, text): &(String, String)| {
        text.contains("\n[[sample]]") && table.contains(&format!("/{name})"))
    };
    let lacking: Vec<_> =
        format_files().into_iter().filter(|it| !is_whole(it)).map(|it| it.0).collect();
    assert!(lacking.is_empty(), "{lacking:?}");
}
