//! The mentions that pass a watchlist, in a hunt and in triage.

use soc_core::port::{Question, Store, Watchlist};
use soc_core::record::{Classification, Collection, Indicator, Intel};

use super::questions::Questions;
use super::{Suite, cx};

const WIDE: [&str; 6] =
    ["192.0.2.0/25", "0.0.0.0/1", "2001:db8::/127", "::/0", "evil.example", "exe.bak"];

impl Suite<'_> {
    pub(super) fn check_mentions(&self, of: Collection, random: &mut Questions<'_>) {
        for round in 0..4 {
            let question = &if round < 2 { Question::default() } else { random.question(1) };
            let mut listed = Vec::from([(); 3].map(|()| random.indicator()));
            listed.extend(WIDE.into_iter().filter(|_| random.rng.bool()).map(Indicator::parse));
            let entries = listed.iter().map(|it| Intel::new(it.clone(), Classification::Malicious));
            let list = &match round {
                0 => Watchlist::everything(),
                _ => Watchlist::of(&Vec::from_iter(entries)),
            };
            let (call, context) = (cx(), format!("{listed:?} in {of:?} for {question:?}"));
            let mentions = |store: &dyn Store| store.mentions(&call, of, question, list).unwrap();
            assert_eq!(mentions(self.store), mentions(self.model), "{context}");
            if of == Collection::Alerts {
                let groups = |store: &dyn Store| {
                    let set = store.triage_watching(&call, question, 2, list).unwrap();
                    let groups = set.groups.into_iter();
                    let mut all =
                        Vec::from_iter(groups.map(|it| (it.title, it.subject, it.indicators)));
                    all.sort();
                    all
                };
                assert_eq!(groups(self.store), groups(self.model), "triage by {context}");
            }
            assert_eq!(call.gaps(), [], "needless gaps for {context}");
        }
    }
}
