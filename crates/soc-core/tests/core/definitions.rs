//! What a model is told.

use std::sync::Arc;

use serde_json::{Value, json};
use soc_core::record::Record;
use soc_core::{Service, SetupError, ToolDefinition};

use crate::support::{Soc, Watched, small_soc};

fn tools(soc: &Soc) -> Vec<Value> {
    soc.service.tools().map(ToolDefinition::to_json).collect()
}

#[test]
fn schemas_use_only_what_every_client_understands() {
    for tool in tools(&Soc::of(small_soc())) {
        for (name, property) in tool["inputSchema"]["properties"].as_object().unwrap() {
            let types: &[&str] = if name == "where" { &["array"] } else { &["string", "integer"] };
            assert!(types.contains(&property["type"].as_str().unwrap()), "{name}");
            assert!(property["description"].is_string(), "{name}");
        }
        let schemas = format!("{}{}", tool["inputSchema"], tool["outputSchema"]);
        for banned in [
            "\"$ref\"",
            "\"$defs\"",
            "\"$schema\"",
            "\"anyOf\"",
            "\"oneOf\"",
            "\"allOf\"",
            "\"format\":\"",
            ":true",
        ] {
            assert!(!schemas.contains(banned), "{} has {banned}", tool["name"]);
        }
    }
}

#[test]
fn each_description_has_an_example_that_works() {
    let soc = crate::telemetry::soc();
    for tool in tools(&soc) {
        let description = tool["description"].as_str().unwrap();
        let (_, example) = description.split_at(description.find('{').unwrap());
        let arguments =
            serde_json::Deserializer::from_str(example).into_iter().next().unwrap().unwrap();
        assert!(soc.answer(tool["name"].as_str().unwrap(), arguments)["coverage"].is_object());
    }
}

#[test]
fn network_egress_is_declared_where_the_store_brings_it() {
    for remote in [false, true] {
        let mut store = Watched::new(|_, _| Ok(()));
        store.remote = remote;
        for tool in tools(&Soc::over(store)) {
            let expected = json!({"read_only": true, "side_effects": false, "network_egress": remote, "code_execution": false, "untrusted_text": true});
            assert_eq!(tool["_meta"]["soc-mcp/security-declaration"], expected);
            assert_eq!(
                [&tool["annotations"]["readOnlyHint"], &tool["annotations"]["openWorldHint"]],
                [true, false]
            );
        }
    }
}

#[test]
fn the_manifest_is_canonical_and_independent_of_the_data() {
    let manifest = Soc::of(small_soc()).service.manifest();
    assert_eq!(manifest, Soc::of(Vec::<Record>::new()).service.manifest());
    let mut parsed: Value = serde_json::from_str(&manifest).unwrap();
    parsed.sort_all_objects();
    assert_eq!(parsed.to_string(), manifest);
    assert!(parsed["instructions"].as_str().unwrap().len() < 2_048);
}

#[test]
fn a_changed_manifest_does_not_start_under_a_pin() {
    let pin = Soc::of(small_soc()).service.manifest_sha256();
    assert!(
        Service::builder().records(small_soc()).pin_manifest(pin.to_uppercase()).build().is_ok()
    );
    let mut store = Watched::new(|_, _| Ok(()));
    store.remote = true;
    let changed = Service::builder().store(Arc::new(store)).pin_manifest(pin).build();
    assert!(matches!(changed, Err(SetupError::ManifestChanged { .. })));
}

#[test]
fn with_nothing_to_serve_there_is_no_service() {
    assert!(matches!(Service::builder().build(), Err(SetupError::NoTools)));
}
