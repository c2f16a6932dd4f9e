//! The tactics that sources state.

use serde_json::{Value, json};
use soc_core::record::{Common, FieldName, Searchable};

use crate::support::{options, read_with};

#[track_caller]
fn has(format: &str, record: Value, expected: &str) {
    let outcome =
        read_with(record.to_string(), &options(json!({"format": format, "kind": "alerts"})));
    let alert = outcome.alerts()[0];
    let values = Searchable::from(alert).values(&FieldName::Common(Common::Tactic));
    assert_eq!(Vec::from_iter(values.iter().map(|it| it.raw())).join(" "), expected, "{record}");
}

#[test]
fn each_vendor_states_tactics_in_its_own_way() {
    for (format, record, expected) in [
        (
            "sentinel",
            json!({"SystemAlertId": "1", "AlertName": "a", "Tactics": "Persistence, InitialAccess"}),
            "initial-access persistence",
        ),
        (
            "sentinel",
            json!({"properties": {"systemAlertId": "1", "intent": "Probing"}}),
            "reconnaissance",
        ),
        (
            "defender",
            json!({"id": "1", "title": "a", "machineId": "b", "alertCreationTime": "2025-03-04T10:00:00Z", "category": "LateralMovement"}),
            "lateral-movement",
        ),
        (
            "graph",
            json!({"@odata.type": "#microsoft.graph.security.alert", "category": "Malware"}),
            "",
        ),
        (
            "falcon",
            json!({"Detect time": "2025-03-04T10:00:00Z", "Hostname": "a", "Severity": "Low", "Tactic": "Execution"}),
            "execution",
        ),
        (
            "wazuh",
            json!({"rule": {"level": 3, "id": "1", "mitre": {"tactic": ["Command and Control"]}}}),
            "command-and-control",
        ),
        (
            "elastic",
            json!({"kibana.alert.uuid": "1", "threat": [{"tactic": {"id": "TA0040"}}]}),
            "impact",
        ),
        (
            "guardduty",
            json!({"arn": "arn:aws:guardduty:1", "type": "Recon:EC2/Portscan"}),
            "reconnaissance",
        ),
        (
            "securityhub",
            json!({"ProductArn": "a", "AwsAccountId": "1", "Types": ["TTPs/Initial Access/UnauthorizedAccess:EC2-SSH"]}),
            "initial-access",
        ),
        (
            "cortex",
            json!({"alert_id": "1", "detection_timestamp": 0, "endpoint_id": "a", "mitre_tactic_id_and_name": "TA0007 - Discovery"}),
            "discovery",
        ),
        (
            "falco",
            json!({"rule": "a", "priority": "Error", "output_fields": {"a": 1}, "tags": ["host", "mitre_credential_access"]}),
            "credential-access",
        ),
        (
            "hayabusa",
            json!({"RuleTitle": "a", "Level": "low", "MitreTactics": "Exec ¦ PrivEsc"}),
            "execution privilege-escalation",
        ),
    ] {
        has(format, record, expected);
    }
}

#[test]
fn a_technique_tells_which_part_of_defense_evasion_is_meant() {
    for (techniques, expected) in [
        ("", "stealth defense-impairment"),
        ("T1059", "execution stealth defense-impairment"),
        ("T1027", "stealth"),
        ("T1562.001", "defense-impairment"),
    ] {
        let record = json!({"mitre_tactics": "Defense Evasion", "mitre_techniques": techniques});
        has("native", record, expected);
    }
}
