//! From "what needs attention?" to the incident's timeline.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::Session;

pub(super) fn run(session: &mut Session) -> Result<()> {
    session.heading("An intrusion in a week of noise");

    session.say("What is there to look at?");
    session.call("list_sources", json!({}))?.has("/coverage/complete", true)?;

    session.say("What happened in the last 24 hours?");
    session
        .call("triage_alerts", json!({"since": "24h", "limit": 2}))?
        .has("/alert_total", 16)?
        .has("/groups/0/title", "LOCAL SQL injection attempt")?;

    session.say("Only probes and routine. What is still open from the whole week?");
    let upload = session
        .call("triage_alerts", json!({"limit": 4}))?
        .has("/groups/0/title", "Large upload to an external host")?
        .has("/groups/1/host", "wks-104")?
        .text("/groups/0/example_id")?;

    session.say("Is the first one real?");
    session
        .call("get_alert", json!({"id": upload}))?
        .has("/intel/0/classification", "malicious")?
        .has("/asset/owner", "Finance IT")?
        .has("/incidents_total", 0)?;

    session.say(
        "It is, and no incident has it yet. Which process did that, and how did it come to run?",
    );
    let script = session
        .call("process_tree", json!({"id": upload}))?
        .has("/process/name", "rclone.exe")?
        .has("/ancestors/0/name", "powershell.exe")?
        .has("/ancestors/1/name", "PSEXESVC.exe")?
        .has("/chain_break", "no_start_record")?
        .text("/ancestors/0/id")?;

    session.say("PowerShell, started from another machine. What does its encoded command say?");
    let decoded = session
        .call("get_alert", json!({"id": script}))?
        .has("/intel/0/classification", "malicious")?
        .text("/decoded")?;
    session.check(decoded.contains("rclone copyto"), "the decoded command has no upload")?;

    session.say("What else belongs to that upload?");
    session
        .call("find_related", json!({"id": upload, "limit": 4}))?
        .has("/alerts/0/shared/0/value", "files.cdn-sync.example")?
        .has("/alerts/2/title", "Service account logged on from a workstation")?;

    session.say("Where else does that domain turn up?");
    session
        .call("search_alerts", json!({"query": "cdn-sync.example", "min_severity": "high"}))?
        .has("/total", 3)?
        .has("/alerts/2/host", "wks-104")?;

    session.say("It leads back to a workstation. What do we know of that?");
    session
        .call("investigate_entity", json!({"entity": "WKS-104", "since": "4d"}))?
        .has("/likely_same/0/entity", "wks-104.corp.example")?
        .has("/incidents/0/id", "INC-2025-0042")?;

    session.say("What started it there, and what came of it?");
    session
        .call("process_tree", json!({"id": "ALT-2025-0086"}))?
        .has("/ancestors/0/name", "WINWORD.EXE")?
        .has("/ancestors/1/name", "OUTLOOK.EXE")?
        .has("/descendants/3/name", "mimikatz.exe")?;

    session.say("Did the same download run anywhere without raising an alert?");
    session
        .call("describe_fields", json!({"kind": "events", "name": "decoded"}))?
        .has("/fields/0/name", "decoded")?;
    let downloads = json!([{"field": "decoded", "op": "contains", "values": ["stage2.ps1"]}]);
    session
        .call("count_events", json!({"where": downloads, "group_by": "host"}))?
        .has("/total", 2)?
        .has("/groups/1/key", "wks-109.corp.example")?;

    session.say("It did, on wks-109. What ran there, and has that host had a case before?");
    session
        .call("search_events", json!({"host": "wks-109.corp.example", "where": downloads}))?
        .has("/total", 1)?;
    session
        .call("search_incidents", json!({"host": "wks-109"}))?
        .has("/incidents/0/classification", "true_positive")?;

    session.say("Have we seen anything else from our feeds?");
    session
        .call("hunt_intel", json!({"limit": 3}))?
        .has("/indicators/0/ioc", "cdn-sync.example")?
        .has("/total", 12)?;

    session.say("The user of wks-104 forwards the mail that started it.");
    let mail = "Invoice 8841 is overdue. Open Invoice_8841.docm or confirm at hxxps://secure-login[.]example/sso/verify";
    session
        .call("check_indicators", json!({"text": mail}))?
        .has("/total", 2)?
        .has("/indicators/0/classification", "malicious")?
        .has("/indicators/1/sightings/count", 2)?;

    session.say("That night the same account signed in to the VPN. From where?");
    session
        .call("get_threat_intel", json!({"ioc": "185.220.101.42"}))?
        .has("/classification", "malicious")?
        .has("/category", "Tor exit node")?;

    session.say("When did the serious alerts start?");
    let serious = json!({"interval": "day", "min_severity": "high"});
    let first = session.call("count_alerts", serious)?.has("/total", 12)?.text("/first")?;
    let hours = Timestamp::now().duration_since(first.parse()?).as_hours();
    session.check(hours == 83, "they did not start three and a half days ago")?;

    session.say("What is the team working on, and where does this case stand?");
    session
        .call("list_open_incidents", json!({}))?
        .has("/total", 3)?
        .has("/incidents/0/id", "INC-2025-0042")?;
    session
        .call("summarize_incident", json!({"id": "INC-2025-0042"}))?
        .has("/totals/timeline", 12)?
        .has("/timeline/0/host", "mail-01")?
        .has("/alerts_not_loaded/0", "FW-2025-7731")?;

    session.say("How did it begin, in alerts and events together?");
    session
        .call("build_timeline", json!({"incident": "INC-2025-0042", "limit": 8}))?
        .has("/alerts", 12)?
        .has("/entries/1/host", "mail-01")?;

    session.say("A table declared in the configuration is a tool too.");
    session
        .call("get_tank_status", json!({"tank_id": " tk-102 "}))?
        .has("/status", "Inspection Due")?;
    Ok(())
}
