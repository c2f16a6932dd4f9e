//! The sets of alerts that verdicts ask about.

use serde_json::json;
use soc_core::port::{Condition, IdSet, Question, Store};

use crate::lab::{Lab, keywords, send};
use crate::suite::{cx, paged};

#[test]
fn a_set_holds_its_own_documents_though_another_index_has_their_ids() {
    let mut lab = Lab::new("sets", "native").one_shard();
    for index in ["1", "2"] {
        lab = lab.index(index, keywords(), "{\"id\":\"A-0\",\"title\":\"Other\"}\n");
        for id in ["same".to_owned(), "long".repeat(40)] {
            let alert = json!({"id": "A-1", "title": format!("In {index}"), "timestamp": "2025-03-04T10:00:00Z"});
            send("PUT", &format!("sets-{index}/_doc/{id}?refresh=true"), alert);
        }
    }
    let store = lab.store();
    let first = paged(&store, Condition::Title("In 1".into()), 10);
    let among = Question::from(Condition::Among(IdSet::of(first.iter().map(|it| &it.identity))));
    assert_eq!((first.len(), &paged(&store, among.clone(), 10)), (2, &first));
    let call = cx();
    let groups = store.triage_where(&call, &!among, 10).unwrap().groups;
    let groups = Vec::from_iter(groups.iter().map(|group| (&group.title, group.span.count)));
    assert_eq!((json!(groups), call.gaps()), (json!([["In 2", 2], ["Other", 2]]), Vec::new()));
}
