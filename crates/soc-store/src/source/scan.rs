//! Finds the files that the sources stand for now.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use serde::{Deserialize, Serialize};
use soc_core::record::RecordKind;
use walkdir::WalkDir;

use super::names::{disambiguate, logs_of, with_slashes};
use super::{FileId, FileSource, Stamp, unreadable};

/// Where a file stands among the sources. Its order is the order of a fresh read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Location {
    /// The name that its records carry.
    pub(crate) name: String,
    /// Its path in ASCII, as JSON cannot hold every path.
    pub(crate) path: String,
    /// Its source's index in the configuration.
    pub(crate) source: usize,
    /// Whether it is read only because it is a rotation of a file that was asked for.
    pub(crate) sibling: bool,
}

impl Location {
    pub(crate) fn file_name(&self) -> &str {
        // `path` has each backslash doubled.
        self.path.rsplit('/').next().and_then(|it| it.rsplit(r"\\").next()).unwrap_or_default()
    }

    /// Whether its records of this kind are served. A rotated feed or inventory is out of date.
    pub(crate) fn takes(&self, kind: RecordKind) -> bool {
        !(self.sibling && matches!(kind, RecordKind::Intel | RecordKind::Assets))
    }
}

/// A file, or something that was asked for and cannot be read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FoundFile {
    pub(crate) location: Location,
    pub(crate) path: PathBuf,
    /// Its path below its source's folder.
    pub(crate) label: String,
    /// Its path without a rotation's suffix.
    pub(super) log: PathBuf,
    /// Its stamp, or what is wrong.
    pub(crate) stamp: Result<Stamp, String>,
}

/// Every file once, in the order of their locations. `own` are folders that are never data.
pub(crate) fn scan(sources: &[FileSource], own: &[PathBuf]) -> Vec<FoundFile> {
    let id = |path: &PathBuf| Some(Stamp::of(path, &fs::metadata(path).ok()?).id);
    let own: Vec<FileId> = own.iter().filter_map(id).collect();
    let (mut named, mut walked) = (Vec::new(), Vec::new());
    for (number, source) in sources.iter().enumerate() {
        let scan = Scan { number, source, own: &own };
        match (fs::metadata(&source.path), split_glob(&source.path)) {
            (Ok(metadata), _) if metadata.is_dir() => {
                walked.extend(scan.folder(&source.path, None))
            }
            (Err(_), Some((root, glob))) => walked.extend(scan.folder(root, Some(&glob))),
            (metadata, _) => named.extend(scan.file(metadata)),
        }
    }
    // A file that two sources cover belongs to the one that names it, else to the first.
    named.sort_by_key(|file| file.location.sibling);
    let mut files = named;
    files.extend(walked);
    let mut seen = HashSet::new();
    files.retain(|file| {
        seen.insert(file.stamp.as_ref().map(|it| it.id).map_err(|_| file.path.clone()))
    });
    disambiguate(&mut files, |file| {
        sources.get(file.location.source).is_some_and(|it| it.name.is_some())
    });
    files.sort_by(|a, b| a.location.cmp(&b.location));
    files
}

/// The folder above a path's first wildcard, and the pattern below it.
fn split_glob(path: &Path) -> Option<(&Path, Glob)> {
    let is_wild = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.contains(['*', '?', '[']) && !path.exists()
    };
    let root = path.ancestors().filter(|path| is_wild(path)).last()?.parent()?;
    let pattern = with_slashes(path.strip_prefix(root).ok()?);
    let parts = pattern.split('/').map(|part| Pattern::new(part).ok()).collect::<Option<_>>()?;
    Some((root, Glob { whole: Pattern::new(&pattern).ok()?, parts }))
}

struct Glob {
    whole: Pattern,
    parts: Vec<Pattern>,
}

impl Glob {
    /// Whether it matches the file or a folder above it.
    fn covers(&self, path: &Path) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        path.ancestors().any(|path| self.whole.matches_with(&with_slashes(path), options))
    }

    fn may_match_below(&self, folder: &Path) -> bool {
        let fixed = self.parts.iter().take_while(|part| part.as_str() != "**");
        fixed.zip(folder).all(|(part, name)| part.matches(&name.to_string_lossy()))
    }
}

struct Scan<'s> {
    number: usize,
    source: &'s FileSource,
    own: &'s [FileId],
}

impl Scan<'_> {
    fn found(
        &self,
        root: &Path,
        path: &Path,
        log: &Path,
        stamp: Result<Stamp, String>,
    ) -> FoundFile {
        let below = |path: &Path| match with_slashes(path.strip_prefix(root).unwrap_or(path)) {
            name if name.is_empty() => last_name(path),
            name => name,
        };
        let location = Location {
            name: self.source.name.clone().unwrap_or_else(|| below(log)),
            path: path.as_os_str().as_encoded_bytes().escape_ascii().to_string(),
            source: self.number,
            sibling: false,
        };
        // The files of a copy mean nothing to the user.
        let label = self.source.service.as_ref().map_or_else(|| below(path), |it| it.name.clone());
        FoundFile { location, path: path.to_owned(), label, log: log.to_owned(), stamp }
    }

    /// A named file and its rotated siblings.
    fn file(&self, metadata: io::Result<Metadata>) -> Vec<FoundFile> {
        let log = &self.source.path;
        let (root, name) = (log.parent().unwrap_or(log), last_name(log));
        let mut files = vec![self.found(root, log, log, stamp(log, metadata))];
        for entry in fs::read_dir(root).into_iter().flatten().flatten() {
            if logs_of(&entry.file_name().to_string_lossy()).any(|log| log == name) {
                let path = entry.path();
                let mut file = self.found(root, &path, log, stamp(&path, fs::metadata(&path)));
                file.location.sibling = true;
                files.push(file);
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files
    }

    fn folder(&self, root: &Path, glob: Option<&Glob>) -> Vec<FoundFile> {
        let below = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
        let enters = |entry: &walkdir::DirEntry| {
            let is_own = |metadata| self.own.contains(&Stamp::of(entry.path(), &metadata).id);
            let is_folder = entry.file_type().is_dir();
            // guard: state_folder_is_not_data
            let is_state = is_folder && entry.metadata().is_ok_and(is_own);
            let cannot_match =
                is_folder && glob.is_some_and(|it| !it.may_match_below(&below(entry.path())));
            entry.depth() == 0 || !(is_skipped(entry.path(), is_folder) || is_state || cannot_match)
        };
        let mut listed = Vec::new();
        for entry in WalkDir::new(root)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(enters)
        {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => {
                    let metadata = fs::metadata(entry.path());
                    listed.push((stamp(entry.path(), metadata), entry.into_path()));
                }
                // A link back to a folder above leads to nothing new.
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) => {
                    let path = error.path().unwrap_or(root).to_owned();
                    if path == root || !is_skipped(&path, false) {
                        listed.push((Err(unreadable(&error.into())), path));
                    }
                }
            }
        }
        let paths: HashSet<&Path> = listed.iter().map(|(_, path)| path.as_path()).collect();
        let asked = |path: &Path| glob.is_none_or(|glob| glob.covers(&below(path)));
        let mut files = Vec::new();
        for (stamp, path) in &listed {
            let name = last_name(path);
            let mut logs = logs_of(&name).map(|log| path.with_file_name(log));
            let log = logs.find(|log| asked(log) && (paths.contains(&**log) || !asked(path)));
            let hides_files = stamp.is_err() && path.is_dir();
            if asked(path) || log.is_some() || hides_files {
                let mut file = self.found(root, path, log.as_ref().unwrap_or(path), stamp.clone());
                file.location.sibling = log.is_some() && !asked(path);
                files.push(file);
            }
        }
        if files.is_empty() {
            let problem = match glob {
                Some(_) => "no file matches this pattern: check the source's path",
                None => {
                    "the folder holds no data files: put some in it, or check the source's path"
                }
            };
            files.push(self.found(root, &self.source.path, &self.source.path, Err(problem.into())));
        }
        files
    }
}

fn is_skipped(path: &Path, is_folder: bool) -> bool {
    let name = last_name(path).to_ascii_lowercase();
    name.starts_with('.') || (!is_folder && (name.ends_with(".md") || name.ends_with(".markdown")))
}

fn last_name(path: &Path) -> String {
    path.file_name().map_or("data".into(), |name| name.to_string_lossy().into_owned())
}

fn stamp(path: &Path, metadata: io::Result<Metadata>) -> Result<Stamp, String> {
    match metadata {
        // guard: only_regular_files
        Ok(metadata) if metadata.is_file() => Ok(Stamp::of(path, &metadata)),
        Ok(_) => Err("not a regular file: save what a pipe or device gives to a file".into()),
        Err(error) => Err(unreadable(&error)),
    }
}
