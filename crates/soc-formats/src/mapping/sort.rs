//! The few paths, such as an event's number and provider, whose values tell sorts of entry apart.
//! A store lists their combinations, and so needs no query for a format's cases and templates.

use soc_core::record::Common;

use super::derive::Template;
use super::rule::field_of;
use super::view::without_repeats;
use super::{Embedded, Field, FieldPath, Mapping, Test};
use crate::document::Name;
use crate::kind::Kind;

/// Stands for a path of an inner record that no path of the outer one holds.
pub(super) const UNKNOWN: &str = "derived.inner";

impl Mapping {
    pub(super) fn templates(&self, path: &str) -> impl Iterator<Item = &Template> {
        let name = Name::new(path);
        let own = self.derived.iter().filter(move |(own, _)| Name::new(own) == name);
        own.flat_map(|(_, templates)| templates)
    }

    /// The written paths that decide the value at this one, in their normal form. A template uses
    /// only those above it.
    pub(super) fn leaves(&self, path: &str, depth: usize) -> Vec<String> {
        if !path.starts_with("derived.") || depth > self.derived.len() {
            return vec![Name::new(path).as_str().to_owned()];
        }
        let inputs = self.templates(path).flat_map(|template| {
            template.paths().chain(template.conditions().iter().map(|it| it.path()))
        });
        let inputs = without_repeats(inputs.collect()).into_iter();
        let leaves = Vec::from_iter(inputs.flat_map(|input| self.leaves(input, depth + 1)));
        if leaves.is_empty() { vec![path.to_owned()] } else { leaves }
    }

    /// Those of this record alone: what its cases compare with words, and what its words are made of.
    pub(super) fn own_sorting_paths(&self, name: Common) -> Vec<String> {
        let (cases, field) = (self.cases.all(), field_of(name));
        let compared = cases.iter().flat_map(|case| &case.when).filter(|condition| {
            matches!(condition.test(), Test::OneOf(_) | Test::OneOfOrAbsent(_) | Test::NoneOf(_))
        });
        let tables = cases.iter().map(|case| &case.fields).chain([&self.fields]);
        let paths = tables.filter_map(|fields| fields.get(&field?)).flatten().map(FieldPath::path);
        let is_word = |path: &&str| {
            path.starts_with("derived.")
                && (matches!(name, Common::Action | Common::Outcome | Common::EventClass)
                    || self.templates(path).all(|it| it.paths().next().is_none()))
        };
        let inner = self.inner_events.iter().flat_map(|inner| &inner.when);
        let all = compared.chain(inner).map(|it| it.path()).chain(paths.filter(is_word));
        let all = without_repeats(all.collect()).into_iter();
        let mut leaves = Vec::from_iter(all.flat_map(|path| self.leaves(path, 0)));
        leaves.retain(|path| !path.starts_with("derived."));
        leaves
    }

    pub(crate) fn sorting_paths(&self, name: Common) -> Vec<String> {
        let mut paths = Vec::new();
        for inner in &self.inner_events {
            paths.extend(inner.listed_values().map(str::to_owned));
            let own = inner.mapping.own_sorting_paths(name);
            let outer = own.iter().flat_map(|path| inner.outer_paths(path));
            paths.extend(outer.map(|(path, _)| path.name.as_str().to_owned()));
        }
        paths.extend(self.own_sorting_paths(name));
        without_repeats(paths)
    }

    /// The written paths that may give an event its time, best first.
    pub(crate) fn time_paths(&self) -> Vec<FieldPath> {
        let written = |mapping: &Self| {
            let each = |path: &FieldPath| match mapping.templates(path.path()).next() {
                Some(_) if self.format.kind == Kind::Events => {
                    let parts = mapping.templates(path.path()).flat_map(Template::paths);
                    parts.map(FieldPath::literal).collect()
                }
                _ => vec![path.clone()],
            };
            Vec::from_iter(mapping.paths(Field::Time).iter().flat_map(each))
        };
        let inner = self.inner_events.iter().flat_map(|inner| {
            let outer =
                written(&inner.mapping).into_iter().flat_map(|it| inner.outer_paths(it.path()));
            outer.map(|(path, _)| path.only_if(inner.when.clone()))
        });
        inner.chain(written(self)).collect()
    }

    /// The paths whose texts hold the words of each value that the reader works out for this one.
    /// None if it may add words.
    pub(crate) fn holders_of(&self, path: &str) -> Option<Vec<String>> {
        if path == UNKNOWN || self.templates(path).next().is_some() {
            return None;
        }
        let hosts = self.embedded.iter().filter_map(|(_, how, within)| match how {
            Embedded::UrlPath { host, .. } if path == "derived.url" => {
                Some(format!("{within}.{host}").trim_start_matches('.').to_owned())
            }
            _ => None,
        });
        Some(self.made_from(path, true).into_iter().chain(hosts).collect())
    }

    /// The paths out of whose texts the reader may work out values for this one. JSON that stays
    /// under its own path counts only `with_json`.
    pub(crate) fn made_from(&self, path: &str, with_json: bool) -> Vec<String> {
        if path == UNKNOWN {
            return self.time_paths().iter().map(|path| path.path().to_owned()).collect();
        }
        let name = Name::new(path);
        let mut inputs = self.leaves(path, 0);
        let roots = self.embedded.iter().filter(|(root, how, _)| {
            let is_under = |path: &str| {
                path.strip_prefix(root.as_str()).is_some_and(|rest| rest.starts_with('.'))
            };
            inputs.iter().any(|path| match how {
                Embedded::Json { .. } => with_json && is_under(path),
                Embedded::Record { .. }
                | Embedded::EventXml { .. }
                | Embedded::QuotedPairs { .. } => true,
                Embedded::UrlPath { .. } => path == "derived.url",
                _ => is_under(path),
            })
        });
        let roots = Vec::from_iter(roots.map(|(root, ..)| root.as_str().to_owned()));
        inputs.retain(|input| input != name.as_str());
        without_repeats([inputs, roots].concat())
    }
}
