//! What each case system says was decided, and its comments.

use serde_json::{Value, json};
use soc_core::record::Record;

use crate::support::read;

/// The classification, the reason, the closing comment, and then each comment.
#[track_caller]
fn decides(text: impl ToString, expected: Value) {
    let outcome = read(text.to_string()).clean();
    let [(_, Record::Incident(it))] = &outcome.records[..] else { panic!("{:?}", outcome.records) };
    let comments =
        Vec::from_iter(it.comments.iter().map(|it| json!([it.author, it.time, it.text])));
    assert_eq!(
        json!([it.classification, it.closing_reason, it.closing_comment, comments]),
        expected
    );
}

const TEN: &str = "2025-03-04T10:00:00Z";
const NOON: &str = "2025-03-04T12:00:00Z";

#[test]
fn sentinel_gives_the_same_from_its_table_and_its_api() {
    let comments = json!([
        {"message": "Closing.", "createdTimeUtc": NOON},
        {"message": "Ours?", "createdTimeUtc": TEN, "author": {"email": "k@example.org", "name": "Kim"}},
    ]);
    let expected = json!([
        "FalsePositive",
        "InaccurateData",
        "A scanner.",
        [["Kim", TEN, "Ours?"], [null, NOON, "Closing."]]
    ]);
    let head = "IncidentNumber,IncidentName,Classification,ClassificationReason,ClassificationComment,Comments";
    let cell = comments.to_string().replace('"', "\"\"");
    decides(
        format!("{head}\n7,a,FalsePositive,InaccurateData,A scanner.,\"{cell}\"\n"),
        expected.clone(),
    );
    decides(format!("{head}\n7,a,,,,[]\n"), json!([null, null, null, []]));
    let mut row = json!({
        "incidentNumber": 7, "classification": "FalsePositive", "classificationReason": "InaccurateData",
        "classificationComment": "A scanner.",
    });
    row["comments"] =
        comments.as_array().unwrap().iter().map(|it| json!({"properties": it})).collect();
    decides(json!({"properties": row}), expected.clone());
    (row["IncidentName"], row["comments"]) = ("a".into(), comments);
    decides(row, expected);
}

#[test]
fn each_case_system_has_its_own_names() {
    let one = json!([["Kim", TEN, "Ours."]]);
    for (record, expected) in [
        (
            json!({"incidentId": 7, "incidentName": "Worm", "classification": "TruePositive", "determination": "Malware", "comments": [{"comment": "Ours.", "createdBy": "Kim", "createdTime": TEN}]}),
            json!(["TruePositive", "Malware", null, one]),
        ),
        (
            json!({"incidentId": 7, "incidentName": "Worm", "classification": "Unknown", "determination": "NotAvailable", "comments": []}),
            json!([null, null, null, []]),
        ),
        (
            json!({"id": "7", "displayName": "Worm", "incidentWebUrl": "x", "classification": "falsePositive", "determination": "notMalicious", "resolvingComment": "A test.", "comments": [{"comment": "Ours.", "createdByDisplayName": "Kim", "createdDateTime": TEN}]}),
            json!(["falsePositive", "notMalicious", "A test.", one]),
        ),
        (
            json!({"_type": "case", "caseId": 7, "status": "Resolved", "resolutionStatus": "TruePositive", "impactStatus": "NoImpact", "summary": "Blocked."}),
            json!(["TruePositive", "NoImpact", "Blocked.", []]),
        ),
        (
            json!({"_type": "Case", "number": 7, "stage": "Closed", "status": "FalsePositive", "comments": [{"message": "Ours.", "createdBy": "Kim", "createdAt": 1_741_082_400_000_u64}]}),
            json!(["FalsePositive", null, null, one]),
        ),
        (
            json!({"_type": "Case", "number": 7, "stage": "New", "status": "New"}),
            json!([null, null, null, []]),
        ),
        (
            json!({"case_id": 7, "case_uuid": "a", "status_name": "legitimate", "classification": {"name": "other:other"}, "closing_note": "A test."}),
            json!(["legitimate", "other:other", "A test.", []]),
        ),
        (
            json!({"case_id": 7, "case_uuid": "a", "status_name": "unknown", "classification": "fraud:phishing"}),
            json!(["fraud:phishing", null, null, []]),
        ),
        (
            json!({"incident_id": "7", "xdr_url": "x", "status": "resolved_false_positive", "resolve_comment": "A test.", "notes": "Ours."}),
            json!(["resolved_false_positive", null, "A test.", [[null, null, "Ours."]]]),
        ),
        (
            json!({"incident_id": "inc:1", "fine_score": 9, "tags": ["Finance", "False Positive"]}),
            json!(["False Positive", null, null, []]),
        ),
        (
            json!({"id": 7, "offense_type": 3, "magnitude": 2, "closing_reason_id": 54, "notes": [{"note_text": "Ours.", "username": "Kim", "create_time": 1_741_082_400_000_u64}]}),
            json!([null, "closing_reason_id 54", null, one]),
        ),
        (
            json!({"id": "INC-7", "related_alerts": [], "classification": "benign", "closing_reason": "Test", "closing_comment": "Agreed.", "comments": [{"author": "Kim", "time": TEN, "text": "Ours."}, "Plain."]}),
            json!(["benign", "Test", "Agreed.", [["Kim", TEN, "Ours."], [null, null, "Plain."]]]),
        ),
    ] {
        decides(record, expected);
    }
    let sheet = "Case Number;Subject;Date Opened;Verdict;Closing notes;Notes\n7;Worm;2025-03-04;Benign;A test.;Ours.\n";
    decides(sheet, json!(["Benign", null, "A test.", [[null, null, "Ours."]]]));
}

#[test]
fn comments_in_one_text_are_told_apart() {
    let notes = "2025-03-04 12:00:00 - Lee (IT) (Work notes)\nDone - at last (really)\nand gone.\n\n\
        2025-03-04 10:00:00 - Kim (Additional comments)\nOurs.\n\n";
    let ticket = |notes| json!({"number": "INC7", "short_description": "Worm", "close_code": "Solved", "close_notes": "Wiped.", "work_notes": notes});
    let comments =
        json!([["Kim", TEN, "Ours."], ["Lee (IT)", NOON, "Done - at last (really)\nand gone."]]);
    decides(ticket(notes), json!(["Solved", null, "Wiped.", comments]));
    let ambiguous = "03/04/2025 10:00:00 - Kim (Work notes)\nOurs.";
    decides(ticket(ambiguous), json!(["Solved", null, "Wiped.", [["Kim", null, ambiguous]]]));

    let jira = "Summary,Issue key,Resolution,Comment,Comment,Comment\n\
        Worm,SEC-7,Won't Do,04/Mar/25 10:00 AM;kim;Ours; surely.,04/Mar/25 12:00 PM;lee;Yes.,\n";
    decides(
        jira,
        json!(["Won't Do", null, null, [["kim", TEN, "Ours; surely."], ["lee", NOON, "Yes."]]]),
    );
}

#[test]
fn an_iris_export_gives_its_comments_and_notes() {
    let export = json!({
        "case": {
            "case_id": 8, "status_name": "false_positive", "closing_note": "A scanner.",
            "classification": {"name": "other:other"},
        },
        "comments": [{"comment_text": "Ours.", "comment_by": "Kim", "comment_date": NOON}],
        "notes": [{"note_content": "Weekly.", "note_creationdate": TEN}],
        "export_date": NOON,
    });
    let comments = json!([[null, TEN, "Weekly."], ["Kim", NOON, "Ours."]]);
    let expected = json!(["false_positive", "other:other", "A scanner.", comments]);
    decides(json!({"status": "success", "data": export}), expected.clone());
    decides(export, expected);
}
