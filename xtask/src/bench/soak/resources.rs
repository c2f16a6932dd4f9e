//! What the server holds over time, and whether that still grows once its data does not.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::bench::dataset::megabytes;
use crate::bench::report::{Report, median};
use crate::bench::usage::Process;

#[derive(Clone, Copy, Default)]
pub(super) struct Sample {
    private_mb: f64,
    open_files: f64,
    threads: f64,
    /// Of the index, deleted files too.
    mappings: f64,
    index_mb: f64,
}

impl Sample {
    pub(super) fn of(server: Process, index: &Path) -> Result<Self> {
        let entries =
            |name| fs::read_dir(format!("/proc/{}/{name}", server.0)).map(Iterator::count);
        let maps = fs::read_to_string(format!("/proc/{}/maps", server.0))?;
        Ok(Self {
            private_mb: server.private_mb()?,
            open_files: entries("fd")? as f64,
            threads: entries("task")? as f64,
            mappings: maps.matches(&*index.to_string_lossy()).count() as f64,
            index_mb: megabytes(index),
        })
    }
}

/// How far the last fifth may lie above the second.
#[derive(Clone, Copy)]
enum Growth {
    Times(f64),
    /// Under one for each rotation in between, so that even one leak a rotation shows.
    More(f64),
}

pub(super) fn judge(at_first: &Sample, samples: &[Sample], report: &mut Report) {
    type Figure<'f> = &'f dyn Fn(&Sample) -> f64;
    let figures: [(_, Figure, _); 5] = [
        ("private memory, MB", &|it| it.private_mb, Growth::Times(1.15)),
        ("open files", &|it| it.open_files, Growth::More(6.0)),
        ("threads", &|it| it.threads, Growth::More(4.0)),
        ("mapped files", &|it| it.mappings, Growth::More(8.0)),
        // The lasting records would hide it. If nothing left the index, it would be three times.
        (
            "index of the live sources, MB",
            &|it| it.index_mb - at_first.index_mb,
            Growth::Times(1.5),
        ),
    ];
    for (name, figure, limit) in figures {
        let values = Vec::from_iter(samples.iter().map(figure));
        let fifths = values.chunks(values.len().div_ceil(5).max(1));
        let fifths = Vec::from_iter(fifths.map(|fifth| median(fifth.into())));
        let shown = Vec::from_iter(fifths.iter().map(|value| format!("{value:.1}"))).join(", ");
        let peak = values.into_iter().fold(0.0, f64::max);
        println!("{name}: median of each fifth {shown}; peak {peak:.1}");
        // The first fifth is the warm-up.
        let [second, last] = [1, 4].map(|at| fifths.get(at).copied().unwrap_or(f64::NAN));
        let label = "  the last fifth against the second";
        report.about(name, |report| match limit {
            Growth::Times(most) => report.under(label, last / second.max(0.0), most, "times"),
            Growth::More(most) => report.under(label, last - second, most, "more"),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn misses(change: fn(&mut Sample, f64)) -> String {
        let at_first = Sample {
            private_mb: 99.0,
            open_files: 20.0,
            threads: 9.0,
            mappings: 30.0,
            index_mb: 900.0,
        };
        let sample = |minute: u8| {
            // It fills during the warm-up, and then saws.
            let live = f64::from(minute.min(6) * 5 + minute % 3 * 10);
            let mut sample = Sample { index_mb: at_first.index_mb + live, ..at_first };
            change(&mut sample, minute.into());
            sample
        };
        let mut report = Report::default();
        judge(&at_first, &Vec::from_iter((0..60).map(sample)), &mut report);
        report.verdict().map_or_else(|error| error.to_string(), |()| String::new())
    }

    #[test]
    fn a_slow_leak_of_anything_is_a_miss_and_warming_up_is_none() {
        assert_eq!(misses(|it, minute| it.private_mb += minute.min(10.0) * 9.0), "");
        assert!(misses(|it, minute| it.private_mb += minute / 2.0).contains("memory"));
        assert!(misses(|it, minute| it.open_files += minute / 2.0).contains("open files"));
        assert!(misses(|it, minute| it.threads += minute / 2.0).contains("threads"));
        assert!(misses(|it, minute| it.mappings += minute / 2.0).contains("mapped"));
        assert!(misses(|it, minute| it.index_mb += minute * 2.0).contains("index"));
    }
}
