//! Which targets may be scanned, and by which commands.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use proptest::prelude::*;
use serde_json::{Value, json};
use soc_core::Service;

use super::{DISCOVER, FakeScanner, HOST, PORTS, policy, scoped, target_of};
use crate::support::{Soc, seeded};

/// The code and guard with which `tool` refuses the target, without a scan or an echo.
#[track_caller]
fn refused(tool: &str, target: &str) -> String {
    let fake = FakeScanner::finding(Vec::new());
    let error = Soc::build(scoped(&fake)).refusal(tool, target_of(target));
    assert_eq!((fake.runs(), &error["field"]), (vec![], &json!("target")));
    assert!(target.len() < 3 || !error.to_string().contains(target), "{error}");
    format!("{} {}", error["code"].as_str().unwrap(), error["guard"].as_str().unwrap())
}

#[test]
fn unsafe_settings_are_refused_by_key() {
    let networks = |network: &str| json!({ "networks": [network] });
    let with = |key: &str, value: Value| json!({"networks": ["10.0.0.0/24"], key: value});
    for (settings, words) in [
        (json!({"networks": []}), "`networks` in [scan]: list at least one"),
        (networks("192.0.2.0/24"), "neither private nor loopback"),
        (networks("169.254.0.0/16"), "neither private nor loopback"),
        (networks("10.0.0.0/15"), "wider than /16"),
        (networks("fd00::/120"), "not an IPv4"),
        (networks("10.0.0.7/24"), "write 10.0.0.0/24 or 10.0.0.7"),
        (with("exclude", json!(["10.0.1.7"])), "lies in none"),
        (with("ports", json!([])), "`ports`"),
        (with("ports", json!([0])), "`ports`"),
        (with("nmap", json!("nmap")), "absolute path"),
        (with("timeout_seconds", json!(121)), "1 to 120"),
    ] {
        let error = policy(settings).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
    assert!(policy(networks("127.0.0.1")).is_ok());
}

#[test]
fn the_commands_are_the_fixed_ones() {
    let fake = FakeScanner::finding(Vec::new());
    let soc = Soc::build(scoped(&fake));
    soc.answer(DISCOVER, target_of("10.10.11.9/24"));
    soc.answer(PORTS, target_of("10.10.10.5/32"));
    let expected = [
        "/usr/bin/nmap -sn -n --max-retries 1 --host-timeout 10s -oX - 10.10.11.0/24",
        "/usr/bin/nmap -sT -n -Pn --open --max-retries 1 --host-timeout 30s \
         -p 21,22,23,25,53,80,110,139,443,445,3306,5432,5900,8080 -oX - 10.10.10.5",
    ];
    assert_eq!(fake.runs(), expected);
}

#[test]
fn any_other_spelling_is_malformed() {
    let spellings = "::1|::ffff:10.10.10.5|wks-1|10.10.10.5-9|10.10.10.5,6|10.10.10.*|010.10.10.5|\
                     10.10.10.05|0x0a0a0a05|168430085|10.10.2565|-iL x|10.10.10.5 -A|10.10.10.5\n| \
                     10.10.10.5|10.10.10.0/024|10.0.0.0/08|10.10.10.0/33|10.10.10.5:80|１0.10.10.5";
    for target in spellings.split('|') {
        for tool in [PORTS, DISCOVER] {
            assert_eq!(refused(tool, target), "invalid_input target_format", "{target}");
        }
    }
}

#[test]
fn policy_turns_down_what_is_not_in_scope() {
    for (tool, target, guard) in [
        (PORTS, "10.10.12.5", "scan_scope"),
        (DISCOVER, "10.10.8.0/22", "scan_scope"),
        (PORTS, "10.10.10.1", "scan_exclusion"),
        (DISCOVER, "10.10.10.192/26", "scan_exclusion"),
        (PORTS, "10.10.11.0", "broadcast_address"),
        (DISCOVER, "10.10.11.255", "broadcast_address"),
        (PORTS, "10.10.11.4/31", "one_host"),
        (DISCOVER, "172.16.0.0/21", "subnet_size"),
    ] {
        assert_eq!(refused(tool, target), format!("out_of_scope {guard}"), "{target}");
    }
}

#[test]
fn a_discovery_leaves_exclusions_out() {
    let fake = FakeScanner::finding(Vec::new());
    let soc = Soc::build(scoped(&fake));
    soc.answer(DISCOVER, target_of("10.10.10.0/29"));
    assert!(fake.runs()[0].ends_with(" - 10.10.10.0 10.10.10.2/31 10.10.10.4/30"));
    assert_eq!(soc.refusal(DISCOVER, json!({}))["guard"], "missing_argument");
}

#[test]
fn a_dry_run_gives_the_command_and_runs_nothing() {
    let fake = FakeScanner::finding(Vec::new());
    let settings = json!({"networks": ["10.10.10.0/24"], "ports": [443, 22], "dry_run": true});
    let soc = Soc::build(Service::builder().scans(policy(settings).unwrap(), fake.clone()));
    let (sweep, ports) = (soc.answer(DISCOVER, json!({})), soc.answer(PORTS, target_of(HOST)));
    assert_eq!(fake.runs(), [""; 0]);
    assert_eq!(
        json!([sweep["dry_run"], sweep["complete"], sweep["command"][9]]),
        json!([true, false, "10.10.10.0/24"])
    );
    assert_eq!(json!([ports["dry_run"], ports["command"][10]]), json!([true, "22,443"]));
    let shown = soc.answer("show_scope_policy", json!({}));
    assert_eq!(
        json!([shown["authorized_networks"], shown["ports"], shown["timeout_seconds"]]),
        json!([["10.10.10.0/24"], [22, 443], 120])
    );
}

fn near_scope() -> impl Strategy<Value = String> {
    let address =
        (prop::sample::select(vec![[10, 10], [172, 16], [10, 11]]), 8..13_u8, any::<u8>());
    let suffix = prop_oneof![3 => Just(String::new()), 3 => "/(1[5-9]|2[0-9]|3[0-3])", 1 => "[-,/ .0-9a-z]{1,6}"];
    prop_oneof![
        9 => (address, suffix).prop_map(|(([a, b], c, d), suffix)| format!("{a}.{b}.{c}.{d}{suffix}")),
        1 => any::<String>(),
    ]
}

#[test]
fn no_input_aims_a_command_outside_the_scope() {
    let allowed = |address: Ipv4Addr| match address.octets() {
        [10, 10, 10, last] => last != 1 && last < 128,
        [10, 10, 11, _] | [172, 16, ..] => true,
        _ => false,
    };
    let fake = FakeScanner::finding(Vec::new());
    let soc = Soc::build(scoped(&fake));
    proptest!(seeded(1_500), |(target in near_scope(), sweep: bool)| {
        soc.call(if sweep { DISCOVER } else { PORTS }, &target_of(&target));
    });
    let commands = fake.commands.lock().unwrap();
    assert!(commands.len() > 200, "only {} scans ran", commands.len());
    for argv in commands.iter() {
        let targets = argv.iter().skip_while(|word| *word != "-").skip(1);
        let parse = |word: &String| {
            word.parse().unwrap_or_else(|_| Ipv4Net::from(word.parse::<Ipv4Addr>().unwrap()))
        };
        let span = |net: Ipv4Net| net.network().to_bits()..=net.broadcast().to_bits();
        let addresses: Vec<_> = targets.map(parse).flat_map(span).map(Ipv4Addr::from).collect();
        let most = if argv[1] == "-sn" { 1_024 } else { 1 };
        assert!(
            (1..=most).contains(&addresses.len()) && addresses.into_iter().all(allowed),
            "{argv:?}"
        );
    }
}
