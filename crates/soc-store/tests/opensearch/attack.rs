//! Tactics and revoked techniques, which no document holds as they are asked for.

use serde_json::json;
use soc_core::port::{Condition, Count, Question, Store, Test};
use soc_core::record::Collection::Alerts;
use soc_core::record::{Common, FieldName, Tactic, Technique};

use crate::lab::{Lab, dynamic, keywords, lines};
use crate::suite::cx;

/// `copies` of each, to pass the number of documents that the store would rather read.
fn alerts(copies: usize) -> String {
    let each = [
        json!({"id": ["T1086", "T1110"], "tactic": ["Execution", "Credential Access"]}),
        json!({"id": ["T1059.001", "T1059.003"]}),
        json!({"id": ["T1562.004"], "tactic": ["Defense Evasion"]}),
        json!({"id": ["T1562", "T1027"], "tactic": ["Defense Evasion"]}),
        json!({"id": ["T1059"], "tactic": ["Defense Evasion", "Execution"]}),
        json!({"tactic": ["Impact", "Machine Learning"]}),
        json!({"id": ["T9999"]}),
    ];
    lines(each.iter().cycle().take(each.len() * copies).enumerate().map(|(id, mitre)| {
        let rule = json!({"level": 5, "id": "1", "description": "Rule", "mitre": mitre});
        json!({"id": id.to_string(), "timestamp": "2025-03-04T10:00:00.000+0000", "rule": rule})
    }))
}

#[test]
fn tactics_and_revoked_ids_are_counted_as_in_files() {
    let tactic = FieldName::Common(Common::Tactic);
    let has = |it: &Tactic| Condition::Field(tactic.clone(), Test::Is(vec![it.as_str().into()]));
    let ids = ["T1059", "T1086", "T1685", "T1686"].map(|id| Technique::parse(id).unwrap());
    let tactics = [Tactic::Execution, Tactic::Stealth, Tactic::DefenseImpairment, Tactic::Impact];
    let questions =
        ids.iter().map(Question::technique).chain(tactics.iter().map(|it| has(it).into()));
    let questions = Vec::from_iter(questions.chain([Question::default()]));
    let count = Count { group_by: vec![tactic.clone()], limit: 50, ..Count::default() };
    let groups = |store: &dyn Store, question: &Question| {
        let cx = cx();
        let counts = store.count(&cx, Alerts, question, &count).unwrap();
        let groups = counts.groups.into_iter().map(|it| (it.keys, it.totals.span.count));
        (counts.totals.span.count, Vec::from_iter(groups), counts.without_value, cx.gaps())
    };
    for (name, mappings, copies) in
        [("attackkeyword", keywords(), 2_500), ("attackdynamic", dynamic(), 1)]
    {
        Lab::new(name, "wazuh").one_shard().index("1", mappings, &alerts(copies)).check(|suite| {
            for question in &questions {
                let expected = groups(suite.model, question);
                assert!(expected.0 > 0, "{question:?}");
                assert_eq!(groups(suite.store, question), expected, "{question:?}");
            }
        });
    }
}
