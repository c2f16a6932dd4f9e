//! Seeded choices and made-up names, the same on every run.

use fastrand::Rng;

const SYLLABLES: [&str; 32] = [
    "ba", "cor", "den", "el", "fa", "gri", "hol", "in", "jun", "ka", "lor", "men", "nix", "or",
    "pla", "qui", "ros", "sta", "tur", "ul", "ven", "wes", "xo", "yar", "zen", "ad", "bri", "cle",
    "dro", "est", "flu", "gan",
];

/// The draws that the generators need beside fastrand's own.
pub trait RngExt {
    /// Log-uniform below `bound`: a few small numbers come often and the many large ones seldom, as
    /// rules and hosts do.
    fn skewed(&mut self, bound: u64) -> u64;

    /// One of these.
    fn pick(&mut self, words: &[&'static str]) -> &'static str;

    /// Three syllables.
    fn word(&mut self) -> String {
        [self.pick(&SYLLABLES), self.pick(&SYLLABLES), self.pick(&SYLLABLES)].concat()
    }
}

impl RngExt for Rng {
    fn skewed(&mut self, bound: u64) -> u64 {
        let share = f64::from(self.u32(..1 << 30)) / f64::from(1 << 30);
        (((bound + 4) as f64 / 4.0).powf(share) * 4.0) as u64 - 4
    }

    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        self.choice(words).copied().unwrap_or_default()
    }
}

/// The n-th public address. All differ. They are only ever text: nothing contacts them.
pub fn address(n: u64) -> String {
    let [_, b, c, d] = (n.wrapping_mul(0x9e_3779) as u32).to_be_bytes();
    format!("{}.{b}.{c}.{d}", 11 + n % 88)
}

/// The n-th domain.
pub fn domain(n: u64) -> String {
    let mut rng = Rng::with_seed(n);
    format!("{}.{}{n}.example", rng.pick(&["www", "cdn", "api", "mail", "login"]), rng.word())
}

/// The n-th SHA-256 digest.
pub fn hash(n: u64) -> String {
    let mut rng = Rng::with_seed(!n);
    hex::encode([(); 4].map(|()| rng.u64(..).to_be_bytes()).as_flattened())
}

/// The n-th host's name.
pub fn host(n: u64) -> String {
    format!("{}-{n:04}", Rng::with_seed(n).pick(&["WKS", "WKS", "LAP", "srv", "web", "db"]))
}

/// The n-th host's address.
pub fn host_address(n: u64) -> String {
    format!("10.{}.{}.{}", n % 8, n / 8 % 250, 1 + n / 2000)
}

/// The n-th account.
pub fn user(n: u64) -> String {
    format!("{}{n}", Rng::with_seed(n).word())
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, HashSet};

    use super::*;

    #[test]
    fn skewed_draws_are_log_uniform() {
        let mut rng = Rng::with_seed(1);
        let draws = Vec::from_iter((0..100_000).map(|_| rng.skewed(5_000)));
        for limit in [1, 10, 100, 1_000, 5_000] {
            let share = draws.iter().filter(|draw| **draw < limit).count() as f64 / 1e5;
            let expected = ((limit + 4) as f64 / 4.0).log(5_004.0 / 4.0);
            assert!((share - expected).abs() < 0.005, "below {limit}: {share}, not {expected}");
        }
    }

    /// Names come from the first draws of consecutive seeds, where a weak generator would repeat.
    #[test]
    fn consecutive_seeds_give_evenly_spread_names() {
        let mut kinds = BTreeMap::new();
        for n in 0..60_000 {
            *kinds.entry(host(n).split('-').next().unwrap().to_owned()).or_insert(0_u32) += 1;
        }
        assert_eq!(kinds.len(), 5);
        for (kind, count) in kinds {
            let expected = if kind == "WKS" { 20_000 } else { 10_000 };
            assert!(count.abs_diff(expected) < 500, "{kind}: {count}");
        }
        // 8,000 independent draws from 32,768 words give about 7,100 different ones.
        let words: HashSet<_> = (0..8_000).map(|n| Rng::with_seed(n).word()).collect();
        assert!((6_900..7_300).contains(&words.len()), "{}", words.len());
    }
}
