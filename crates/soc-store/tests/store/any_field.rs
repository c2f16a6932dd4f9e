//! Questions on any field get the answers of the in-memory store, from the index and from several
//! stores together.

use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Map, Value, json};
use soc_core::MemoryStore;
use soc_core::port::{Condition, Count, Order, Question, Store, Test};
use soc_core::record::{Collection, FieldName};
use soc_store::{CombinedStore, EmbeddedStore, read_sources};

use crate::sandbox::{Sandbox, lines};
use crate::suite::awkward::Awkward;
use crate::suite::{Suite, cx};

const FILES: [&str; 3] = ["a", "b", "c"];

const FIELDS: &str = r#"
[fields]
time = ["timestamp"]
first_seen = ["first_seen"]
last_seen = ["last_seen"]
host = ["host"]
user = ["user", "items.key"]
other_users = ["target.user"]
process = ["Note"]
src_ip = ["src_ip"]
dest_ip = ["dest_ip"]
dumps = ["payload"]
"#;
const OF_EVENTS: &str = "action = ['title']";
const OF_ALERTS: &str = r#"
title = ["title"]
severity = ["severity"]
status = ["status"]
techniques = ["technique"]
incident = ["incident"]
"#;

fn sandbox(of: Collection, files: &[&str]) -> Sandbox {
    let (head, tail) = match of {
        Collection::Alerts => ("kind = 'alerts'", OF_ALERTS),
        Collection::Events => ("kind = 'events'\nunset = ['-']", OF_EVENTS),
    };
    let format = format!("name = 'awkward'\nlabel = 'Awkward'\n{head}{FIELDS}{tail}");
    let mut sandbox = Sandbox::new(&[]);
    for file in files {
        sandbox.add_source(json!({"path": file, "format": "awkward", "definitions": [format]}));
    }
    sandbox
}

fn record(random: &mut Awkward, of: Collection) -> Value {
    let mut record = random.record();
    match random.0.u8(..10) {
        0 => record["timestamp"] = "2025-03-01T10:00:00.000001Z".into(),
        1 if of == Collection::Alerts => record["timestamp"] = Value::Null,
        2 | 3 => record["last_seen"] = "2025-03-02T06:00:00Z".into(),
        // Of one type here, and of another there.
        4 => record["bytes"] = json!([7, 7.5, -7, u64::MAX >> 4]),
        5 => record["Note"] = json!({"inner": 7, "a.b": "dotted", "": "nameless"}),
        6 => record["first_seen"] = "2025-02-27T06:00:00Z".into(),
        _ => {}
    }
    record["severity"] = random.word(&["low", "high", ""]);
    record["status"] = random.word(&["open", "closed"]);
    record["technique"] = random.word(&["T1059", "T1059.001 T1110", ""]);
    record["incident"] = random.word(&["INC-1", "", ""]);
    record
}

/// Gives how many of the questions told records apart.
fn check(sandbox: &Sandbox, store: &EmbeddedStore, of: Collection, seed: u64) -> usize {
    store.wait_until_indexed(|_| {}).unwrap();
    let model = &read_sources(sandbox.sources.clone());
    Suite { store, model, same_ids: true }.check_any_field(of, seed, 20)
}

fn check_the_index(of: Collection) {
    let mut telling = 0;
    for seed in 0..4 {
        let (sandbox, mut random) = (sandbox(of, &FILES), Awkward(Rng::with_seed(seed)));
        let (store, mut written) = (sandbox.open(), Vec::new());
        for file in FILES.iter().cycle().take(5) {
            let mut batch =
                Vec::from_iter((0..random.0.usize(2..9)).map(|_| record(&mut random, of)));
            written.extend(batch.clone());
            // Equal lines in one file are separate records, and in two files they are copies.
            batch.extend((0..2).filter_map(|_| random.0.choice(&written).cloned()));
            sandbox.append(file, lines(batch));
            store.wait_until_indexed(|_| {}).unwrap();
        }
        telling += check(&sandbox, &store, of, seed);
        sandbox.remove(FILES[random.0.usize(..FILES.len())]);
        telling += check(&sandbox, &store, of, seed + 100);
        drop(store);
        telling += check(&sandbox, &sandbox.open(), of, seed + 200);
    }
    assert!(telling > 80, "only {telling} of 240 questions told records apart");
}

#[test]
fn the_index_answers_any_question_on_alerts() {
    check_the_index(Collection::Alerts);
}

#[test]
fn the_index_answers_any_question_on_events() {
    check_the_index(Collection::Events);
}

fn check_combined(of: Collection, first: impl Fn(&Sandbox) -> Arc<dyn Store>) {
    for seed in 0..2 {
        let mut random = Awkward(Rng::with_seed(seed));
        let each = FILES.map(|file| sandbox(of, &[file]));
        for (sandbox, file) in each.iter().zip(FILES) {
            sandbox.write(file, lines((0..10).map(|_| record(&mut random, of))));
        }
        let in_memory = |it: &Sandbox| Arc::new(read_sources(it.sources.clone())) as Arc<dyn Store>;
        let store = &CombinedStore::new(first(&each[0]), each[1..].iter().map(in_memory));
        let model = &read_sources(each.iter().flat_map(|it| it.sources.clone()));
        Suite { store, model, same_ids: false }.check_any_field(of, seed, 50);
    }
}

#[test]
fn stores_in_memory_answer_any_question_together() {
    for of in [Collection::Alerts, Collection::Events] {
        check_combined(of, |it| Arc::new(read_sources(it.sources.clone())));
    }
}

#[test]
fn the_index_and_other_stores_answer_any_question_together() {
    for of in [Collection::Alerts, Collection::Events] {
        check_combined(of, |it| Arc::new(it.indexed()));
    }
}

#[test]
fn the_only_store_with_events_answers_for_all() {
    let (sandbox, mut random) = (sandbox(Collection::Events, &["a"]), Awkward(Rng::with_seed(1)));
    sandbox.write("a", lines((0..20).map(|_| random.record())));
    let model = Arc::new(read_sources(sandbox.sources.clone()));
    let alerts = Arc::new(MemoryStore::new([soc_core::record::Alert::new("A-1")]));
    let store = &CombinedStore::new(alerts, [Arc::clone(&model) as Arc<dyn Store>]);
    Suite { store, model: &model, same_ids: true }.check_any_field(Collection::Events, 1, 20);
}

#[test]
fn records_with_thousands_of_different_keys_are_answered_in_full() {
    let wide = |n: usize| {
        let keys = (0..1_500).map(|key| (format!("k{n}x{key}"), json!(key % 9)));
        json!({"timestamp": "2025-03-01T10:00:00Z", "title": "t", "wide": Map::from_iter(keys)})
    };
    let narrow =
        |n: usize| json!({"timestamp": "2025-03-01T11:00:00Z", "title": "t", format!("own{n}"): n});
    for of in [Collection::Alerts, Collection::Events] {
        let sandbox = sandbox(of, &["a"]);
        sandbox.write("a", lines((0..4).map(wide).chain((0..3_000).map(narrow))));
        let (store, model) = (&sandbox.indexed(), &read_sources(sandbox.sources.clone()));
        let (suite, all) = (Suite { store, model, same_ids: true }, &Question::default());
        let names = ["wide.k0x0", "wide.k3x1499", "own2999"].map(FieldName::original);
        assert!(store.fields(&cx(), of, all).unwrap().len() > 9_000);
        suite.check_fields(of, all, &names);
        for name in names {
            let has_it = Condition::Field(name.clone(), Test::Exists).into();
            assert_eq!(suite.check_list(of, &has_it, Order::Oldest), 1);
            let (sum, group_by) = (Some(name.clone()), vec![name]);
            suite.check_count(of, all, &Count { group_by, sum, limit: 5, ..Count::default() });
        }
        let anywhere = Condition::Field(FieldName::Any, Test::Is(vec!["8".into()])).into();
        assert_eq!(suite.check_list(of, &anywhere, Order::Newest), 5);
    }
}
