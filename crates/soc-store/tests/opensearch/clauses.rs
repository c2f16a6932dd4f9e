//! The largest questions that a tool takes are answered within a cluster's 1,024 clauses.

use serde_json::json;
use soc_core::port::{Condition, Count, Question, Test};
use soc_core::record::Collection::Alerts;
use soc_core::record::FieldName;
use soc_core::text::Untrusted;

use crate::lab::{Lab, keywords, lines};

#[test]
fn sixteen_conditions_of_a_hundred_values_on_any_type_of_field() {
    let alert = |n: usize| {
        let (word, address) = (format!("value-{n}-end"), format!("10.0.{n}.1"));
        json!({
            "id": format!("A-{n}"), "timestamp": "2025-03-01T00:00:00Z", "title": "t", "host": word,
            "word": word, "wild": word, "full_log": word, "number": n, "address": address,
        })
    };
    let mut mappings = keywords();
    mappings["properties"]["wild"] = json!({"type": "wildcard"});
    mappings["properties"]["address"] = json!({"type": "ip"});
    let lab = Lab::new("clauses", "native").one_shard();
    lab.index("1", mappings, &lines((10..30).map(alert))).check(|suite| {
        let texts = |from: usize, text: fn(usize) -> String| {
            Vec::from_iter((from..from + 100).map(|n| Untrusted::from(text(n))))
        };
        let words = |from| texts(from, |n| format!("value-{n}-end"));
        let networks = |from| (from..from + 100).map(|n| format!("10.0.{n}.0/25").parse().unwrap());
        let on =
            |name, test| Question::from(Condition::Field(FieldName::parse(name, Alerts), test));
        let conditions: [&dyn Fn(usize) -> Question; 6] = [
            &|from| on("word", Test::StartsWith(words(from))),
            &|from| on("wild", Test::Is(words(from))),
            &|from| on("number", Test::Is(texts(from, |n| n.to_string()))),
            &|from| on("address", Test::InNetwork(networks(from).collect())),
            &|from| on("full_log", Test::Contains(words(from))),
            &|from| {
                Question::Any(
                    words(from).into_iter().map(|it| Condition::Entity(it).into()).collect(),
                )
            },
        ];
        for condition in conditions {
            let question = Question::All((0..16).map(condition).collect());
            assert_eq!(suite.matching(Alerts, &question).len(), 15);
            suite.check_count(Alerts, &question, &Count::default());
        }
    });
}
