//! The manual agrees with the repository.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::Value;

use crate::support::{Sandbox, repository};

fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(repository().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

fn links(page: &Path) -> Vec<String> {
    let target = |event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            Some(dest_url.to_string())
        }
        _ => None,
    };
    Parser::new(&fs::read_to_string(page).unwrap()).filter_map(target).collect()
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let text = fs::read_to_string(page).unwrap().to_lowercase();
    let mut headings = text.lines().filter_map(|line| line.strip_prefix('#'));
    headings.any(|heading| {
        let kept = heading.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        kept.trim().replace(' ', "-") == anchor
    })
}

#[test]
fn every_link_leads_somewhere() {
    let mut dead = Vec::new();
    for page in [files_in(".", "md"), files_in("docs", "md")].concat() {
        for link in links(&page).into_iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !(target.exists() && (anchor.is_empty() || has_heading(&target, anchor))) {
                dead.push(format!("{link} in {}", page.display()));
            }
        }
    }
    assert_eq!(dead, [""; 0]);
}

#[test]
fn the_readme_lists_every_page() {
    let listed = links(&repository().join("README.md"));
    for page in files_in("docs", "md") {
        let link = format!("docs/{}", page.file_name().unwrap().display());
        assert!(listed.contains(&link), "{link}");
    }
}

/// Whether `part` is `whole` with some members and elements left out.
fn is_excerpt(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(members), _) => {
            members.iter().all(|(name, own)| is_excerpt(own, &whole[name]))
        }
        (Value::Array(elements), Value::Array(all)) => {
            let mut all = all.iter();
            elements.iter().all(|own| all.any(|other| is_excerpt(own, other)))
        }
        _ => part == whole,
    }
}

#[test]
fn the_investigation_shows_real_answers() {
    let page = fs::read_to_string(repository().join("docs/investigating.md")).unwrap();
    let (sandbox, steps) = (Sandbox::new(), Vec::from_iter(page.split("$ soc-mcp ").skip(1)));
    for step in &steps {
        let (command, shown) = step.split_once("```").unwrap().0.split_once('\n').unwrap();
        let answer = sandbox.run(&Vec::from_iter(command.replace('\'', "").split(' '))).json();
        assert!(is_excerpt(&serde_json::from_str(shown).unwrap(), &answer), "{command}: {answer}");
    }
    assert_eq!(steps.len(), 7);
}

#[test]
fn the_table_of_threats_names_guards_and_their_tests() {
    let mut proven = Vec::new();
    for file in files_in("xtask/guards", "toml") {
        let list: toml::Table = fs::read_to_string(file).unwrap().parse().unwrap();
        for guard in list["guard"].as_array().unwrap() {
            let [name, test] = ["name", "test"].map(|key| guard[key].as_str().unwrap());
            proven.push(format!("| `{name}` | `{test}` |"));
        }
    }
    let page = fs::read_to_string(repository().join("SECURITY.md")).unwrap();
    let rows = page.split_once("| Threat | Guard | Test |").unwrap().1.lines().skip(2);
    let (named, unknown): (Vec<_>, Vec<_>) =
        rows.partition(|row| proven.iter().any(|pair| row.ends_with(pair)));
    assert!(!named.is_empty() && unknown.is_empty(), "{unknown:?}");
}
