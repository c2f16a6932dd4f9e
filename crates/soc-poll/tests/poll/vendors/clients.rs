//! Each vendor's own client reads the stand-in, and must find what a poll finds, and the
//! comment that was written back.

use std::process::{Command, Stdio};

use soc_core::record::RecordKind::Alerts;

use super::comments::Case;
use super::stand_ins::Commented;
use super::stand_ins::misp::Misp;
use super::{Polling, StandIn, ago, falcon, graph, splunk, thehive};
use crate::support::SECRET;

/// What the client lists, sorted. The stand-in is polled too.
fn listed<S: StandIn>(service: &str, polling: &Polling<S>) -> Vec<String> {
    polling.poll();
    let python = std::env::var_os("SOC_TEST_VENDORS").expect("run `cargo xtask e2e vendors`");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../xtask/vendors/clients.py");
    let mut client = Command::new(python);
    client.args(["-B", script, service, &polling.server.url(), SECRET]).env_clear();
    let output = client.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success());
    let mut lines =
        Vec::from_iter(String::from_utf8(output.stdout).unwrap().lines().map(Into::into));
    lines.sort();
    lines
}

/// With one comment written back, to this alert.
fn commented<S: Commented>(service: S, id: &'static str) -> Polling<S> {
    let case = Case::new(service, Alerts, id);
    case.add().unwrap();
    case.polling
}

fn titles<S: StandIn>(polling: &Polling<S>) -> Vec<String> {
    [polling.column("alerts", "title"), polling.column("incidents", "title")].concat()
}

#[test]
#[ignore = "needs the vendors' clients: cargo xtask e2e vendors"]
fn pymisp() {
    let misp = Polling::new(Misp::with([ago(5); 3]));
    misp.change(|misp, now| {
        misp.delete_softly(2, now);
        misp.warning_list = vec![3];
    });
    assert_eq!(listed("misp", &misp), misp.setup.indicators());
}

#[test]
#[ignore = "needs the vendors' clients: cargo xtask e2e vendors"]
fn thehive4py() {
    let hive = commented(thehive::records(), "~1");
    assert_eq!(listed("thehive", &hive), titles(&hive));
}

#[test]
#[ignore = "needs the vendors' clients: cargo xtask e2e vendors"]
fn msgraph_sdk() {
    let graph = commented(graph::records(), "a1");
    assert_eq!(listed("graph", &graph), titles(&graph));
}

#[test]
#[ignore = "needs the vendors' clients: cargo xtask e2e vendors"]
fn falconpy() {
    let falcon = commented(falcon::records(), "c:ind:1");
    assert_eq!(listed("falcon", &falcon), falcon.column("alerts", "title"));
}

#[test]
#[ignore = "needs the vendors' clients: cargo xtask e2e vendors"]
fn splunk_sdk() {
    let splunk = Polling::new(splunk::records());
    assert_eq!(listed("splunk", &splunk), splunk.column("alerts", "title"));
}
