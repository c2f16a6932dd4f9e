//! Rules that hold for any input.

use std::net::IpAddr;
use std::sync::LazyLock;

use ipnet::IpNet;
use proptest::prelude::*;
use serde_json::{Map, Value, json};
use soc_core::record::{Alert, Indicator};
use soc_core::{Code, Reply};

use crate::support::{Soc, seeded};

static SOC: LazyLock<Soc> = LazyLock::new(crate::telemetry::soc);

fn any_value() -> impl Strategy<Value = Value> {
    let meaningful = "wks-1 A-2 INC-1 evil.example 10.0.0.1 10.0.0.0/8 high open T1059 24h 2025-03-10 host day 3";
    let scalar = prop_oneof![
        8 => proptest::sample::select(meaningful.split(' ').map(Value::from).collect::<Vec<_>>()),
        3 => any::<String>().prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::from),
        1 => any::<f64>().prop_map(Value::from),
        1 => any::<Option<bool>>().prop_map(Value::from),
    ];
    scalar.prop_flat_map(|value| prop_oneof![10 => Just(value.clone()), 1 => Just(json!([value])), 1 => Just(json!({"a": value}))])
}

fn any_call() -> impl Strategy<Value = (String, Value)> {
    let tools: Vec<Value> = SOC.service.tools().map(|tool| tool.to_json()).collect();
    proptest::sample::select(tools).prop_flat_map(|tool| {
        let names: Vec<String> =
            tool["inputSchema"]["properties"].as_object().unwrap().keys().cloned().collect();
        let name = prop_oneof![20 => proptest::sample::select(names), 1 => any::<String>()];
        let arguments = proptest::collection::vec((name, any_value()), 0..3);
        (
            Just(tool["name"].as_str().unwrap().to_owned()),
            arguments.prop_map(|pairs| Map::from_iter(pairs).into()),
        )
    })
}

fn indicator_like() -> impl Strategy<Value = String> {
    let pieces = "http://|hxxps[://]|tcp://|a|B|é|1|10.0.0.1|::|2001:db8|.|[.]|..|example|:|80|/|24|?|#|@|[|]|%|-| |,|(|)|\\|[[.]]|\u{212a}|\t";
    let piece = proptest::sample::select(pieces.split('|').collect::<Vec<_>>());
    proptest::collection::vec(piece, 0..9).prop_map(|pieces| pieces.concat())
}

#[test]
fn a_url_that_is_defanged_twice_reads_back_as_itself_and_keeps_its_host() {
    for rest in ["[[.]]", "?((dot))", "#[\t.]", "hx\txp:", "[[[[[[/]]]]]]"] {
        let url = Indicator::parse(&format!("http://a.example/{rest}"));
        assert_eq!(url.host(), Some(&Indicator::parse("a.example")), "{rest}");
        assert_eq!(Indicator::from(url.text()), url);
    }
    assert_eq!(Indicator::parse("\u{212a}im@a.example"), Indicator::parse("kim@a.example"));
}

#[test]
fn a_url_without_a_scheme_never_reads_back_as_a_network() {
    for text in ["192.0.2.0:80/24", "192.0.2.0/a/../24", "192.0.2.0/2\t4", "192.0.2.0./24"] {
        let url = Indicator::parse(text);
        assert_eq!(url.text().raw(), "http://192.0.2.0/24", "{text}");
        assert_eq!(Indicator::from(url.text()), url);
    }
}

proptest! {
    #![proptest_config(seeded(3_000))]

    /// `Soc::call` checks each answer against its tool's schema.
    #[test]
    fn any_call_gives_a_valid_answer_or_a_well_formed_refusal((tool, arguments) in any_call()) {
        match SOC.call(&tool, &arguments).into_reply() {
            Reply::Answer(answer) => prop_assert_eq!(&serde_json::from_str::<Value>(answer.text()).unwrap(), answer.value()),
            Reply::Refusal(refusal) => {
                prop_assert_eq!(refusal.guard().code(), Code::InvalidInput);
                prop_assert!(refusal.message().starts_with(refusal.guard().advice()));
            }
            Reply::UnknownTool => prop_assert!(false, "{tool} is listed"),
        }
    }

    /// Stores keep an indicator as its normal form, and read it back from that.
    #[test]
    fn a_normal_form_reads_back_as_itself(text in indicator_like()) {
        let indicator = Indicator::parse(&text);
        prop_assert_eq!(Indicator::from(indicator.text()), indicator);
    }

    #[test]
    fn addresses_and_networks_are_spelled_as_the_standard_library_does(
        address in any::<IpAddr>(),
        length in 0..32u8,
    ) {
        let address = address.to_canonical();
        prop_assert_eq!(Indicator::from(address).key().to_owned(), address.to_string());
        let network = IpNet::new(address, length).unwrap().trunc().to_string();
        prop_assert_eq!(Indicator::parse(&network).key().to_owned(), network);
    }

    #[test]
    fn whatever_an_alert_names_is_sighted_in_it(text in indicator_like()) {
        let mut alert = Alert::new("A-1");
        alert.iocs = vec![text.as_str().into()];
        prop_assert!(alert.mentions().iter().any(|key| key == Indicator::parse(&text).key()));
    }
}
