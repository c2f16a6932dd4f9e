//! Prints figures beside their targets, and keeps the misses.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use crate::style::{BAD, GOOD, heading};

#[derive(Default)]
pub(super) struct Report {
    missed: Vec<String>,
    /// Each figure that has a target, in the order in which they came.
    judged: Vec<Judged>,
}

struct Judged {
    name: String,
    unit: String,
    target: String,
    value: f64,
    is_met: bool,
}

/// `share` is between 0 and 1: 0.99 gives the 99th percentile.
pub(super) fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get((values.len() as f64 * share) as usize).copied().unwrap_or(f64::NAN)
}

pub(super) fn median(values: Vec<f64>) -> f64 {
    quantile(values, 0.5)
}

fn figure(name: &str, value: f64, unit: &str) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().filter(|limit| value < **limit).count();
    format!("{name:<48}{value:>10.decimals$} {unit:<6}")
}

pub(super) fn show(name: &str, value: f64, unit: &str) {
    println!("{}", figure(name, value, unit).trim_end());
}

impl Report {
    pub(super) fn under(&mut self, name: &str, value: f64, limit: f64, unit: &str) {
        self.judge(name, value, unit, &format!("under {limit}"), value < limit);
    }

    pub(super) fn at_least(&mut self, name: &str, value: f64, least: f64, unit: &str) {
        self.judge(name, value, unit, &format!("at least {least}"), value >= least);
    }

    /// Takes the figures of `judge`, and names their subject in the list of misses.
    pub(super) fn about(&mut self, subject: &str, judge: impl FnOnce(&mut Self)) {
        let mut part = Self::default();
        judge(&mut part);
        self.missed.extend(part.missed.iter().map(|name| format!("{subject}: {name}")));
        let of_subject = |it: Judged| Judged { name: format!("{subject}: {}", it.name), ..it };
        self.judged.extend(part.judged.into_iter().map(of_subject));
    }

    /// Fails the run at its end, for a wrong answer.
    pub(super) fn wrong(&mut self, name: &str, error: &anyhow::Error) {
        anstream::println!("{name}: {BAD}WRONG{BAD:#} {error:#}");
        self.missed.push(format!("{name}: a right answer"));
    }

    fn judge(&mut self, name: &str, value: f64, unit: &str, target: &str, is_met: bool) {
        let (style, verdict) = if is_met { (GOOD, "ok") } else { (BAD, "MISSED") };
        anstream::println!("{}{target:<16}{style}{verdict}{style:#}", figure(name, value, unit));
        let [name, unit, target] = [name.trim(), unit, target].map(str::to_owned);
        if !is_met && !self.missed.contains(&name) {
            self.missed.push(name.clone());
        }
        self.judged.push(Judged { name, unit, target, value, is_met });
    }

    pub(super) fn show_ranges(&self) {
        heading("Over all runs: the least and the most, and how often the target was met");
        let mut seen = HashSet::new();
        for Judged { name, unit, target, .. } in
            self.judged.iter().filter(|it| seen.insert(&it.name))
        {
            let all = Vec::from_iter(self.judged.iter().filter(|it| it.name == *name));
            let [least, most] =
                [f64::min, f64::max].map(|pick| all.iter().map(|it| it.value).fold(f64::NAN, pick));
            let met = all.iter().filter(|it| it.is_met).count();
            println!(
                "{}{} {target:<16}{met} of {}",
                figure(name, least, "to"),
                figure("", most, unit).trim_start(),
                all.len()
            );
        }
    }

    pub(super) fn verdict(self) -> Result<()> {
        ensure!(self.missed.is_empty(), "targets missed: {}", self.missed.join("; "));
        Ok(())
    }
}
