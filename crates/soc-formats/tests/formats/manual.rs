//! The manual's tables are the reader's.

use crate::support::root;

#[test]
fn the_documented_mappings_are_current() {
    let path = root().join("docs/formats.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let (prose, _) = page.split_once("\n| Kind | `format` |").unwrap();
    let current = format!("{prose}\n{}", soc_formats::mappings_as_markdown());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, current).unwrap();
    } else {
        assert!(page == current, "run `UPDATE_DOCS=1 cargo test -p soc-formats manual`");
    }
}

#[test]
fn the_example_of_a_format_works() {
    let page = std::fs::read_to_string(root().join("docs/formats.md")).unwrap();
    let examples = page.split("```toml\n").filter(|block| block.starts_with("name = "));
    let check =
        |block: &str| soc_formats::check_format(block.split_once("```").unwrap().0).unwrap();
    assert_eq!(examples.map(check).count(), 2);
}
