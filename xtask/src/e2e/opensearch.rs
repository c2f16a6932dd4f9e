//! Two versions of OpenSearch: the store's tests, every alert tool, and TLS and passwords through nginx.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::elasticsearch::StandIn;
use super::nginx::Nginx;
use crate::opensearch::{Cluster, Version};
use crate::project::{self, cargo, root};

/// The garbage collector that takes the least processor time.
const JVM_OPTIONS: &str = "-XX:+UseSerialGC";
const INDEX: &str = "demo-alerts";
const PASSWORD: &str = "right-pässword";
const API_KEY: &str = "right-key";

pub(super) fn run(binary: &Path) -> Result<()> {
    let store_tests = |arguments: &str| {
        cargo(&format!("test --locked --workspace --test opensearch -- {arguments}"))
    };
    let listed = project::output(&mut store_tests("--list"))?;
    let names = listed.lines().filter_map(|line| line.strip_suffix(": test"));
    let (elastic, names): (Vec<&str>, Vec<&str>) =
        names.partition(|name| name.starts_with("elastic::"));
    ensure!(
        !names.is_empty() && !elastic.is_empty(),
        "the store has no tests for a cluster:\n{listed}"
    );
    for version in [Version::OfWazuh, Version::Newest] {
        let began = Instant::now();
        let cluster = Cluster::start(version, 1, JVM_OPTIONS)?;
        println!("OpenSearch ({version:?}) started in {} s", began.elapsed().as_secs());
        let own = names.iter().enumerate().filter(|(at, name)| runs_on(version, *at, name));
        let (alone, others): (Vec<&str>, Vec<&str>) =
            own.map(|(_, name)| *name).partition(|name| name.contains("::alone_"));
        for names in [others, alone].iter().filter(|names| !names.is_empty()) {
            let mut tests = store_tests("--exact");
            project::run(tests.args(names).env("SOC_TEST_OPENSEARCH", cluster.url()))?;
        }
        if version == Version::Newest {
            let scratch = tempfile::tempdir()?;
            let cli = Cli { binary, folder: scratch.path() };
            let alerts = fs::read_to_string(records().join("alerts.jsonl"))?;
            cluster.load(INDEX, 2, alerts.lines().map(|line| Ok(line.to_owned())))?;
            tools(&cli, &cluster)?;
            gateway(&cli, &cluster)?;
            let stand_in = StandIn::start(cluster.url())?;
            let mut tests = store_tests("--exact");
            project::run(tests.args(&elastic).env("SOC_TEST_ELASTICSEARCH", &stand_in.url))?;
        }
    }
    Ok(())
}

/// The versions take turns, as neighbouring tests mostly differ only in a mapping or a seed.
fn runs_on(version: Version, place: usize, test: &str) -> bool {
    if test.starts_with("clauses::") || test.contains("::alone_") {
        return true;
    }
    let is_of_wazuh = test.starts_with("wazuh_layout::") || place.is_multiple_of(2);
    is_of_wazuh == (version == Version::OfWazuh)
}

fn records() -> PathBuf {
    root().join("data/records")
}

struct Cli<'d> {
    binary: &'d Path,
    folder: &'d Path,
}

impl Cli<'_> {
    /// The answer or refusal of one call under this configuration, and the server's log.
    fn call(&self, config: &str, tool: &str, arguments: &Value) -> Result<(Value, String)> {
        fs::write(self.folder.join("soc.toml"), config)?;
        let mut command = Command::new(self.binary);
        command.args(["call", tool, "--config", "soc.toml", "--state", "state", "--args"]);
        let output = command.arg(arguments.to_string()).current_dir(self.folder).output()?;
        let log = String::from_utf8_lossy(&output.stderr).into_owned();
        let answer = serde_json::from_slice(&output.stdout);
        Ok((answer.with_context(|| format!("{tool} printed no JSON: {log}"))?, log))
    }
}

fn source(url: &str, index: &str, more: &str) -> String {
    format!(
        "[[source]]\nname = 'siem'\nopensearch = '{url}'\nindex = '{index}'\nformat = 'native'\n{more}\n"
    )
}

/// With some alerts in the cluster and all else in files, each tool answers as from files alone.
fn tools(cli: &Cli<'_>, cluster: &Cluster) -> Result<()> {
    let file = |name: &str| format!("[[source]]\npath = '{}'\n", records().join(name).display());
    let others = ["eve.json", "intel.json", "incidents.json", "assets.csv"].map(file).concat();
    let in_files = format!("{others}{}name = 'siem'\n", file("alerts.jsonl"));
    let in_cluster = others + &source(cluster.url(), INDEX, "");
    let (first, _) = cli.call(
        &in_files,
        "search_alerts",
        &json!({"query": "ALT-", "min_severity": "CRITICAL"}),
    )?;
    let of_first =
        |name: &str| first.pointer(&format!("/alerts/0/{name}")).context("the demo has changed");
    let address = "192.0.2.30";
    let calls = [
        ("search_alerts", json!({"query": "powershell"}), "/total /alerts"),
        ("search_alerts", json!({"min_severity": "HIGH", "limit": 20}), "/total /alerts"),
        ("get_alert", json!({"id": of_first("id")?}), "/found /alert"),
        ("count_alerts", json!({"group_by": "source"}), "/total /groups"),
        ("count_alerts", json!({"group_by": "technique"}), "/total /groups"),
        ("count_alerts", json!({"interval": "day"}), "/total /buckets"),
        ("triage_alerts", json!({}), "/total /groups/0/title /groups/0/reasons /groups/1/count"),
        (
            "investigate_entity",
            json!({"entity": of_first("host")?}),
            "/alert_total /first_seen /last_seen",
        ),
        ("get_threat_intel", json!({"ioc": address}), "/sightings/count /sightings"),
        ("check_indicators", json!({"text": format!("seen: {address}")}), "/indicators"),
        ("summarize_incident", json!({"id": "INC-2025-0042"}), "/timeline"),
        ("search_alerts", json!({"entity": "powershell.exe", "limit": 20}), "/total /alerts"),
        ("find_related", json!({"id": of_first("id")?, "limit": 3}), "/total /alerts"),
        ("build_timeline", json!({"host": of_first("host")?}), "/total /entries"),
        ("hunt_intel", json!({}), "/total /indicators"),
        ("list_sources", json!({}), "/coverage/records /coverage/oldest /coverage/newest"),
    ];
    for (tool, arguments, pointers) in calls {
        let (expected, _) = cli.call(&in_files, tool, &arguments)?;
        let (answer, log) = cli.call(&in_cluster, tool, &arguments)?;
        for pointer in pointers.split(' ').chain(["/coverage/complete"]) {
            let wanted = expected.pointer(pointer);
            let is_blank = wanted
                .is_none_or(|it| [json!(0), json!([]), json!(false), Value::Null].contains(it));
            ensure!(!is_blank, "{tool} has nothing at {pointer} to compare: {expected}");
            ensure!(
                answer.pointer(pointer) == wanted,
                "{tool} differs at {pointer}:\n{answer}\n{expected}\n{log}"
            );
        }
        println!("{tool} {arguments}: as from files");
    }
    Ok(())
}

fn gateway(cli: &Cli<'_>, cluster: &Cluster) -> Result<()> {
    let requests = cli.folder.join("requests.log");
    let basic = STANDARD.encode(format!("reader:{PASSWORD}"));
    let nginx = Nginx::start(|site| {
        Ok(format!(
            "map_hash_bucket_size 128;\n\
             map $http_authorization $is_unauthorized {{ default 1; 'Basic {basic}' 0; 'ApiKey {API_KEY}' 0; }}\n\
             log_format brief '$request_method $uri';\n\
             server {{ listen {} ssl; ssl_certificate {}; ssl_certificate_key {}; access_log {} brief;\n\
             location / {{ if ($is_unauthorized) {{ return 401; }} proxy_pass {}; }} }}",
            site.address,
            site.certificate.display(),
            site.key.display(),
            requests.display(),
            cluster.url()
        ))
    })?;
    let other_ca = Nginx::start(|_| Ok(String::new()))?;
    for (name, secret) in [("password", PASSWORD), ("key", API_KEY), ("wrong", "wrong-secret")] {
        fs::write(cli.folder.join(name), format!("{secret}\n"))?;
    }
    let (url, login) = (nginx.url(), "username = 'reader'\npassword_file = 'password'");
    let trusting =
        |nginx: &Nginx, login: &str| format!("ca_file = '{}'\n{login}", nginx.ca_file().display());
    let search = json!({"query": "powershell"});

    let (direct, _) = cli.call(&source(cluster.url(), INDEX, ""), "search_alerts", &search)?;
    for login in [login, "api_key_file = 'key'"] {
        let (answer, log) =
            cli.call(&source(&url, INDEX, &trusting(&nginx, login)), "search_alerts", &search)?;
        ensure!(
            answer.get("alerts").is_some_and(|it| direct.get("alerts") == Some(it)),
            "through nginx: {answer}\n{log}"
        );
    }
    println!("HTTPS with a password, and with an API key");

    let config = source(&url, INDEX, &trusting(&nginx, login));
    let requests_for = |limit: u32| {
        let before = fs::read_to_string(&requests)?.lines().count();
        let (answer, _) = cli.call(&config, "triage_alerts", &json!({"limit": limit}))?;
        let groups = answer.get("count").and_then(Value::as_u64);
        anyhow::Ok((groups, fs::read_to_string(&requests)?.lines().count() - before))
    };
    let ((_, for_one), (groups, for_many)) = (requests_for(1)?, requests_for(50)?);
    // A slow run asks for the status once more.
    ensure!(
        groups > Some(10) && for_many <= for_one + 2,
        "triage took {for_one} requests, then {for_many}"
    );
    println!(
        "triage takes {for_one} requests for one group, and {for_many} for {}",
        groups.unwrap_or(0)
    );

    let cases = [
        (
            source(&url, INDEX, &trusting(&nginx, "username = 'reader'\npassword_file = 'wrong'")),
            "did not accept",
        ),
        (source(&url, INDEX, &trusting(&nginx, "api_key_file = 'wrong'")), "did not accept"),
        (source(&url, INDEX, login), "certificate is not trusted"),
        (source(&url, INDEX, &trusting(&other_ca, login)), "certificate is not trusted"),
        (source(&url, "no-such-*", &trusting(&nginx, login)), "no open index"),
        (source(&url, "no-such", &trusting(&nginx, login)), "no open index"),
    ];
    for (config, words) in cases {
        let (refusal, log) = cli.call(&config, "search_alerts", &search)?;
        ensure!(
            refusal.pointer("/error/code") == Some(&json!("unavailable")),
            "{config}: {refusal}"
        );
        ensure!(log.contains(words), "the log should say `{words}`: {log}");
        ensure!(
            !log.contains("wrong-secret") && !log.contains(PASSWORD),
            "a secret is in the log: {log}"
        );
        println!("unavailable, and the log says: {words}");
    }
    Ok(())
}
