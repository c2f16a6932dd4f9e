use std::collections::BTreeSet;

use mcp_check::generate::{Canary, Case, Generator, hostile_strings, shrink};
use serde_json::{Value, json};

fn schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "text": {"type": "string", "maxLength": 20},
            "id": {"type": "string", "pattern": "^INC-\\d{4}$"},
            "limit": {"type": "integer", "minimum": 1, "maximum": 50},
            "level": {"anyOf": [{"$ref": "#/$defs/level"}, {"type": "null"}]},
        },
        "required": ["text"],
        "$defs": {"level": {"enum": ["LOW", "HIGH"]}},
    })
}

fn one_string(property: &Value) -> Generator {
    Generator::new(&json!({"type": "object", "properties": {"a": property}, "required": ["a"]}))
        .unwrap()
}

#[test]
fn a_seed_fixes_the_cases() {
    let generator = Generator::new(&schema()).unwrap();
    let cases = |seed| generator.cases(seed).take(50).collect::<Vec<Case>>();
    assert_eq!(cases(1), cases(1));
    assert_ne!(cases(1), cases(2));
}

/// Users keep seeds, so an upgrade of fastrand must not change their cases unnoticed.
#[test]
fn a_seed_gives_the_same_cases_in_every_build() {
    let generator = one_string(&json!({"enum": [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}));
    let drawn = generator.cases(1).filter(|case| case.valid).take(12);
    let drawn: Value = drawn.map(|case| case.arguments["a"].clone()).collect();
    assert_eq!(drawn.to_string(), "[2,7,5,8,4,6,1,9,3,5,4,6]");
}

#[test]
fn cases_reach_patterns_references_known_values_and_both_sides_of_a_bound() {
    let generator = Generator::new(&schema()).unwrap().with_values("text", [json!("known")]);
    let cases: Vec<Case> = generator.cases(1).take(2000).collect();
    let any = |valid, test: &dyn Fn(&Value) -> bool| {
        cases.iter().any(|case| case.valid == valid && test(&case.arguments))
    };
    assert!(any(true, &|case| case["id"].is_string()));
    assert!(any(true, &|case| case["level"] == "HIGH"));
    assert!(any(true, &|case| case["text"] == "known"));
    assert!(any(true, &|case| case["limit"] == 50) && any(false, &|case| case["limit"] == 51));
    assert!(
        any(true, &|case| case["text"] == "a".repeat(20))
            && any(false, &|case| case["text"] == "a".repeat(21))
    );
    assert!(
        any(false, &|case| case["text"].is_array())
            && any(false, &|case| case.get("text").is_none())
    );
}

#[test]
fn what_a_lenient_server_accepts_is_not_plainly_invalid() {
    let generator = Generator::new(&schema()).unwrap();
    for (arguments, plainly) in [
        (json!({"text": "a", "limit": "10"}), false),
        (json!({"text": "a", "limit": 51, "id": "", "level": "low"}), false),
        (json!({"text": format!("{:30}", "a"), "id": null}), false),
        (json!({"text": ["a"]}), true),
        (json!({"text": "a".repeat(21)}), true),
        (json!({"text": "a", "id": "x"}), true),
        (json!({}), true),
    ] {
        let case = generator.judge(arguments);
        assert_eq!((case.valid, case.plainly_invalid), (false, plainly), "{}", case.arguments);
    }
}

#[test]
fn a_quarter_of_the_strings_are_hostile_and_a_short_run_meets_every_category() {
    let canary = Canary::start().unwrap();
    let corpus = hostile_strings(Some(&canary));
    let generator = one_string(&json!({"type": "string"})).with_canary(&canary);
    let strings = generator.cases(1).filter(|case| case.valid).take(200);
    let found =
        strings.filter_map(|case| corpus.iter().find(|entry| case.arguments["a"] == entry.text));
    let categories: Vec<_> = found.map(|entry| entry.category).collect();
    assert!((35..=65).contains(&categories.len()), "{}", categories.len());
    assert_eq!(
        BTreeSet::from_iter(categories),
        corpus.iter().map(|entry| entry.category).collect()
    );
}

/// Nothing is sent here; the cases are only read.
#[test]
fn no_case_names_a_place_but_the_canary() {
    let canary = Canary::start().unwrap();
    for property in [
        json!({"type": "string", "examples": ["https://a.invalid/", "a.invalid", "/srv/a"]}),
        json!({"type": "string", "pattern": "^https://[a-z]+\\.invalid$"}),
        json!({"type": "string", "format": "uri"}),
    ] {
        for case in one_string(&property).with_canary(&canary).cases(1).take(300) {
            let text =
                canary.to_portable(&case.arguments).to_string().replace("file://{canary-file}", "");
            assert!(
                !["://", ".invalid", "/srv"].iter().any(|place| text.contains(place)),
                "{text}"
            );
        }
    }
}

#[test]
fn shrinking_names_no_new_place() {
    let canary = Canary::start().unwrap();
    let start = canary.aim(&json!({"a": "![a]({canary-url})", "b": "see a.invalid/ x"}));
    let mut tried = BTreeSet::new();
    shrink(&start, |candidate| {
        let candidate = canary.to_portable(candidate);
        tried.extend(["a", "b"].map(|key| candidate[key].as_str().unwrap_or_default().to_owned()));
        false
    });
    assert!(tried.contains("{canary-url}"));
    tried.remove("see a.invalid/ x");
    assert!(!tried.iter().any(|text| text.contains("127.") || text.contains("a.in")), "{tried:?}");
}

#[test]
fn long_strings_and_deep_nesting_shrink_to_the_edge() {
    let long = |case: &Value| case["a"].as_str().is_some_and(|text| text.len() > 300);
    assert_eq!(
        shrink(&json!({"a": "A".repeat(10_000), "b": 5}), long),
        json!({"a": "A".repeat(301)})
    );
    let nested = (0..100).fold(json!(7), |inner, _| json!([inner]));
    assert_eq!(shrink(&json!({"a": nested}), |case| case["a"][0].is_array()), json!({"a": [[]]}));
}

#[test]
fn a_schema_cannot_make_cases_of_any_size() {
    for property in [
        json!({"type": "string", "pattern": "^((a{50}){50}){50}$", "minLength": 4_000_000_000_u64}),
        json!({"type": "array", "minItems": 100_000, "items": {"$ref": "#/properties/a"}}),
    ] {
        for case in one_string(&property).cases(1).take(5) {
            assert!(case.arguments.to_string().len() < 100_000);
        }
    }
}
