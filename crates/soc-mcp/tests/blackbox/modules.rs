//! The binary's modules import each other in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The source text of each module, by its path from the crate's root.
type Modules = BTreeMap<Vec<String>, String>;

fn read_modules(folder: &Path, parent: &[String], modules: &mut Modules) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let mut module = parent.to_vec();
        module.extend((!["mod", "main"].contains(&name)).then(|| name.to_owned()));
        if path.is_dir() {
            read_modules(&path, &module, modules);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            modules.insert(module, std::fs::read_to_string(&path).unwrap());
        }
    }
}

/// Reads the path or `use` tree that `text` starts with into `paths`, and returns the rest.
fn read_tree<'t>(text: &'t str, mut path: Vec<String>, paths: &mut Vec<Vec<String>>) -> &'t str {
    if let Some(mut rest) = text.strip_prefix('{') {
        loop {
            rest = read_tree(rest.trim_start(), path.clone(), paths);
            let (item, after) = rest.split_at(rest.find([',', '}']).unwrap() + 1);
            if item.ends_with('}') {
                return after;
            }
            rest = after;
        }
    }
    let end = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
    let (name, rest) = text.split_at(end);
    match name {
        "crate" => path.clear(),
        "super" => _ = path.pop(),
        _ => path.push(name.to_owned()),
    }
    match rest.strip_prefix("::") {
        Some(rest) => read_tree(rest, path, paths),
        None => {
            paths.push(path);
            rest
        }
    }
}

/// The imports between sibling modules. What a module's children import counts as its own.
fn imports(modules: &Modules) -> BTreeSet<(String, String)> {
    let mut imports = BTreeSet::new();
    for (module, text) in modules {
        let code: String = text.lines().filter(|line| !line.trim().starts_with("//")).collect();
        let (mut rest, mut paths) = (code.as_str(), Vec::new());
        while let Some(start) = ["crate::", "super::"].iter().filter_map(|it| rest.find(it)).min() {
            rest = read_tree(rest.split_at(start).1, module.clone(), &mut paths);
        }
        for path in paths {
            let fork = module.iter().zip(&path).position(|(own, other)| own != other);
            imports.extend(fork.map(|at| (module[..=at].join("::"), path[..=at].join("::"))));
        }
    }
    imports
}

/// The imports that lie on a circle or between two.
fn circular(modules: &Modules) -> Vec<String> {
    let mut imports = imports(modules);
    loop {
        let before = imports.clone();
        imports.retain(|(from, to)| {
            before.iter().any(|other| other.1 == *from) && before.iter().any(|other| other.0 == *to)
        });
        if imports == before {
            return imports.iter().map(|(from, to)| format!("{from} -> {to}")).collect();
        }
    }
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let mut modules = Modules::new();
    read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut modules);
    assert!(imports(&modules).contains(&("settings".into(), "config".into())));
    assert_eq!(circular(&modules), [""; 0]);
}

#[test]
fn a_circle_is_found_however_its_imports_are_written() {
    let modules = [
        ("a", "use crate::{d, b::{self, B as C},\n};"),
        ("b::inner", "fn f() { super::super::c::g() }"),
        ("c", "use crate::a::A;"),
        ("d", "// crate::a"),
    ];
    let modules =
        modules.map(|(path, text)| (path.split("::").map(Into::into).collect(), text.into()));
    assert_eq!(circular(&modules.into()), ["a -> b", "b -> c", "c -> a"]);
}
