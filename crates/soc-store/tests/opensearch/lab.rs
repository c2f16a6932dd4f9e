//! Indexes in the test cluster, and a model that holds the same lines.

use std::path::Path;

use serde_json::{Value, json};
use soc_core::MemoryStore;
use soc_core::port::{AlertFilter, GapKind, Store};
use soc_store::{FileSource, OpenSearchStore, read_named};

use crate::suite::{Suite, cx};

fn url() -> String {
    let url = std::env::var("SOC_TEST_OPENSEARCH");
    url.expect("these tests need a cluster; run them by `cargo xtask e2e opensearch`")
}

#[track_caller]
pub(crate) fn send(method: &str, path: &str, body: impl ToString) -> Value {
    let agent: ureq::Agent =
        ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
    let request = ureq::http::Request::builder().method(method).uri(format!("{}/{path}", url()));
    let request = request.header("Content-Type", "application/json").body(body.to_string());
    let mut reply = agent.run(request.unwrap()).unwrap();
    let text = reply.body_mut().read_to_string().unwrap();
    assert!(reply.status().is_success(), "{method} /{path}: {text}");
    serde_json::from_str(&text).unwrap()
}

pub(crate) fn file(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).unwrap()
}

pub(crate) fn lines(documents: impl IntoIterator<Item = Value>) -> String {
    documents.into_iter().map(|document| format!("{document}\n")).collect()
}

/// The records of JSON among a format's samples.
pub(crate) fn samples(format: &str) -> String {
    let text = file(&format!("crates/soc-formats/formats/{format}.toml"));
    // A file's reader takes the records out of a wrapper, and a document is one record.
    let wrappers = ["{\"Records\":", "{\"Events\":", "\"detail-type\":"];
    let is_record =
        |line: &&str| line.starts_with("{\"") && !wrappers.iter().any(|it| line.contains(it));
    lines(text.lines().filter(is_record).filter_map(|it| it.parse::<Value>().ok()))
}

/// All values are keywords, as samples give one field values of several types.
pub(crate) fn samples_as_keywords() -> Value {
    let as_keyword =
        |kind: &str| json!({kind: {"match_mapping_type": kind, "mapping": {"type": "keyword"}}});
    let templates = ["string", "long", "double", "boolean"].map(as_keyword);
    json!({"date_detection": false, "dynamic_templates": templates})
}

/// Strings are keywords, but for `full_log`.
pub(crate) fn keywords() -> Value {
    serde_json::from_str(&file("fixtures/opensearch/wazuh-style.json")).unwrap()
}

/// Strings are analyzed text, with a keyword up to 256 characters.
pub(crate) fn dynamic() -> Value {
    json!({})
}

/// The indexes whose names start with `name-`, as one source.
pub(crate) struct Lab {
    name: &'static str,
    /// `format` or `fields`, and `kind`.
    keys: Value,
    lines: String,
    shards: u8,
}

impl Lab {
    pub(crate) fn new(name: &'static str, format: &str) -> Self {
        Self::with_keys(name, json!({"format": format}))
    }

    pub(crate) fn with_keys(name: &'static str, keys: Value) -> Self {
        send("DELETE", &format!("{name}-*"), "");
        Self { name, keys, lines: String::new(), shards: 2 }
    }

    /// Each shard compiles each pattern, so this halves the time of a long test.
    pub(crate) fn one_shard(self) -> Self {
        Self { shards: 1, ..self }
    }

    pub(crate) fn shards(self, shards: u8) -> Self {
        Self { shards, ..self }
    }

    /// Enough for the store to learn the contents, and ask by terms where it would by patterns.
    pub(crate) fn many_shards(self) -> Self {
        Self { shards: 4, ..self }
    }

    /// Makes an index, and fills it.
    pub(crate) fn index(mut self, suffix: &str, mappings: Value, lines: &str) -> Self {
        let settings = json!({
            "number_of_shards": self.shards, "number_of_replicas": 0, "mapping.total_fields.limit": 10_000,
        });
        let body = json!({"settings": settings, "mappings": mappings});
        send("PUT", &format!("{}-{suffix}?wait_for_active_shards=all", self.name), body);
        self.add(suffix, lines);
        self
    }

    pub(crate) fn add(&mut self, suffix: &str, lines: &str) {
        // Fixed ids put each document in the same shard on every run.
        let numbered = lines.lines().zip(self.lines.lines().count()..);
        let bulk =
            numbered.map(|(line, n)| format!("{{\"create\":{{\"_id\":\"d{n}\"}}}}\n{line}\n"));
        let path = format!("{}-{suffix}/_bulk?refresh=true&filter_path=items.*.error", self.name);
        assert_eq!(send("POST", &path, bulk.collect::<String>()), json!({}));
        self.lines.push_str(lines);
    }

    pub(crate) fn store(&self) -> OpenSearchStore {
        let mut keys = self.keys.clone();
        keys["name"] = self.name.into();
        keys["opensearch"] = url().into();
        keys["index"] = format!("{}-*", self.name).into();
        OpenSearchStore::open(serde_json::from_value(keys).unwrap(), |why| println!("{why}"))
    }

    pub(crate) fn model(&self) -> MemoryStore {
        let mut keys = self.keys.clone();
        keys["path"] = self.name.into();
        keys.as_object_mut().unwrap().entry("kind").or_insert("alerts".into());
        let source: FileSource = serde_json::from_value(keys).unwrap();
        read_named([(source, self.lines.as_bytes())])
    }

    pub(crate) fn check(&self, test: impl FnOnce(&Suite<'_>)) {
        let (store, model) = (&self.store(), &self.model());
        assert!(model.sources(&cx()).unwrap()[0].records > 0, "the model read no record");
        test(&Suite { store, model, same_ids: false });
    }
}

/// How many alerts pass, and the gaps that the store declares with that.
pub(crate) fn total(store: &dyn Store, filter: &AlertFilter) -> (u64, Vec<GapKind>) {
    let cx = cx();
    let total = store.search(&cx, filter, None, 1).unwrap().total;
    (total, cx.gaps().iter().map(|gap| gap.kind).collect())
}
