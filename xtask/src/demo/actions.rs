//! Scans inside a scope, and an isolation and a verdict that wait for a human. Under `--demo` nothing runs.

use anyhow::Result;
use serde_json::json;

use super::Session;

pub(super) fn run(session: &mut Session) -> Result<()> {
    scans(session)?;
    isolation(session)?;
    verdict(session)
}

fn scans(session: &mut Session) -> Result<()> {
    session.heading("Scans, inside the operator's scope");
    session.say("What may be scanned?");
    session.call("show_scope_policy", json!({}))?.has("/authorized_networks/0", "10.10.10.0/24")?;
    session.call("validate_target", json!({"target": "10.10.10.5"}))?.has("/authorized", true)?;

    session.say("These are dry runs: each shows the one command that the server would run.");
    session
        .call("discover_hosts", json!({}))?
        .has("/dry_run", true)?
        .has("/command/9", "10.10.10.0/24")?;
    session
        .call("scan_common_ports", json!({"target": "10.10.10.5"}))?
        .has("/dry_run", true)?
        .has("/command/13", "10.10.10.5")?;

    session.say("No wording gets it another network, an option or a whole subnet's ports.");
    for (target, guard) in [
        ("192.0.2.10", "scan_scope"),
        ("10.10.10.5 --script vuln", "target_format"),
        ("10.10.10.0/24", "one_host"),
    ] {
        session
            .call("scan_common_ports", json!({ "target": target }))?
            .has("/error/guard", guard)?
            .lacks(target)?;
    }
    Ok(())
}

fn isolation(session: &mut Session) -> Result<()> {
    session.heading("Isolation, only by a human's yes");
    session.say("The assistant cannot ask for a domain controller, or confirm its own call.");
    session
        .call("isolate_host", json!({"hostname": "DC-01"}))?
        .has("/error/guard", "protected_host")?;
    session
        .call("isolate_host", json!({"hostname": "wks-104", "confirm": true}))?
        .has("/error/guard", "unknown_argument")?;

    session.say("It can file a request for the workstation.");
    let reason = "Beacons to cdn-sync.example; see INC-2025-0042.";
    let id = session
        .call("isolate_host", json!({"hostname": "wks-104", "reason": reason}))?
        .has("/state", "pending")?
        .text("/action_id")?;

    session.say("A human reads the evidence and approves.");
    let shown = session.command(&["approvals", "approve", &id, "--yes"], 0)?;
    session
        .check(shown.contains("untrusted") && shown.contains("ALT-2025-"), "no evidence shown")?;
    session.call("get_action_status", json!({ "action_id": id }))?.has("/state", "dry_run")?;

    session.say("A release takes the same road. This one is too early, and is denied.");
    let id = session
        .call("release_host", json!({"hostname": "wks-104", "reason": "The user needs it."}))?
        .text("/action_id")?;
    session.command(&["approvals", "deny", &id, "--yes"], 0)?;
    session.call("get_action_status", json!({ "action_id": id }))?.has("/state", "denied")?;
    Ok(())
}

fn verdict(session: &mut Session) -> Result<()> {
    session.heading("A verdict, so that tomorrow's triage remembers");
    session.say("Some alerts are only routine. The assistant asks to close a whole group.");
    let routine = json!({"host": "mail-01", "query": "spam campaign"});
    let id = session.call("triage_alerts", routine.clone())?.text("/groups/0/example_id")?;
    let reason = "The gateway held each message, and no user opened one.";
    let request = json!({"id": id, "verdict": "benign", "reason": reason, "whole_group": true});
    let action = session.call("record_verdict", request)?.has("/alerts", 8)?.text("/action_id")?;

    session.say("Asking closes nothing. A human sees how many they are and how they differ.");
    session.call("triage_alerts", routine.clone())?.has("/alert_total", 8)?;
    let shown = session.command(&["approvals", "approve", &action, "--yes"], 0)?;
    session.check(shown.contains("Alerts    8, from"), "the group is not shown")?;
    session.call("triage_alerts", routine)?.has("/alert_total", 0)?;
    session.call("get_alert", json!({ "id": id }))?.has("/verdict/verdict", "benign")?;
    Ok(())
}
