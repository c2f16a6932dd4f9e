//! A saved page of an API's reply is never taken for the whole.

use serde_json::json;

use crate::follow::follow;
use crate::support::{Outcome, alert, read};

/// `@1` and so on stand for alerts.
fn reply(text: &str) -> String {
    (1..5).fold(text.into(), |text, n| text.replace(&format!("@{n}"), &alert(&format!("A-{n}"))))
}

#[track_caller]
fn assert_gap(outcome: &Outcome, records: u64, words: &str) {
    outcome.assert_problem(words);
    assert_eq!((outcome.report.records, outcome.report.skipped), (records, 0));
    assert!(!outcome.report.problems[0].message.raw().contains("secret"));
}

/// A reply with these members before its list, and one with them after it.
fn around(members: &str, list: &str) -> [String; 2] {
    [format!(r#"{{{members},"value":[{list}]}}"#), format!(r#"{{"value":[{list}],{members}}}"#)]
        .map(|text| reply(&text))
}

#[test]
fn a_page_says_what_it_lacks() {
    let more = "more results follow";
    let cases = [
        (r#""@odata.nextLink":"https://api.example/secret""#, more),
        (r#""NextToken":"secret""#, more),
        (r#""next_page":2"#, more),
        (r#""links":{"self":"a","next":{"href":"secret"}}"#, more),
        (r#""links":[{"rel":"next","href":"secret"}]"#, more),
        (r#""meta":{"pagination":{"after":"secret"}}"#, more),
        (r#""has_more":true"#, more),
        (r#""truncated":"True""#, more),
        (r#""@odata.count":2,"nextLink":"secret""#, "results"),
        (r#""pagination":{"totalItems":4312}"#, " of 4,312 results"),
        (r#""total_count":"1000005""#, " of 1,000,005 results"),
        (r#""count":3"#, " of 3 results"),
        (r#""timed_out":true"#, "timed out"),
        (r#""_shards":{"total":9,"failed":1}"#, "shards failed"),
        (r#""errors":[{"code":500,"message":"secret"}]"#, "reports an error"),
        (r#""success":false"#, "reports an error"),
    ];
    for (members, words) in cases {
        for (list, records) in [("@1,@2", 2), ("", 0)] {
            around(members, list).iter().for_each(|text| assert_gap(&read(text), records, words));
        }
    }
}

#[test]
fn markers_count_at_any_depth_and_size() {
    let cases = [
        (r#"{"hits":{"total":70000,"hits":[{"_source":@1}]}}"#, "of 70,000 results"),
        (r#"{"hits":{"hits":[@1],"total":{"value":1,"relation":"gte"}}}"#, "of 1 or more"),
        (r#"{"data":{"affected_items":[@1],"total_affected_items":70000},"error":0}"#, "70,000"),
        (r#"{"data":{"found":{"nodes":[@1],"pageInfo":{"hasNextPage":true}}}}"#, "more results"),
        (r#"{"data":{"found":{"edges":[{"node":@1}],"totalCount":70000}}}"#, "of 70,000"),
        (r#"{"result":{"items":[@1]},"total":70000}"#, "of 70,000"),
        (r#"{"items":[@1],"page":1,"total_pages":3}"#, "1 of 3 pages"),
        (r#"[{"items":[@1],"next":"secret"}]"#, "more results"),
    ];
    for (text, words) in cases {
        assert_gap(&read(reply(text)), 1, words);
    }
    let list = vec![alert("A").replace("Scan", &"x".repeat(50_000)); 90].join(",");
    for (text, words) in [cases[2], cases[3]] {
        assert_gap(&read(text.replace("@1", &list)), 90, words);
    }
}

#[test]
fn a_whole_reply_has_no_gap() {
    let cases = [
        r#""next":null,"nextLink":"","more":false,"errors":[],"error":0,"timed_out":false"#,
        r#""total":2,"count":2,"_shards":{"total":9,"failed":0},"total_pages":1"#,
        r#""meta":{"pagination":{"total":2,"after":"last"}}"#,
        r#""more":false,"next":"last""#,
        r#""attribute_count":"9","aggregations":{"total":{"value":9}},"data":{"total":9}"#,
    ];
    for text in cases.iter().flat_map(|members| around(members, "@1,@2")) {
        assert_eq!(read(&text).clean().report.records, 2, "{text}");
    }
    let own = r#"{"alert":{"signature":"Scan"},"next":"B","total":9,"error":"denied"}"#;
    for text in ["@", "[@]", r#"{"value":[@]}"#, r#"{"count":9,"data":@}"#] {
        assert_eq!(read(text.replace('@', own)).clean().report.records, 1, "{text}");
    }
}

#[test]
fn a_reply_that_is_only_an_error_says_so() {
    let cases = [
        r#"{"error":{"code":"Forbidden","message":"secret"}}"#,
        r#"{"error":{"root_cause":[{"type":"secret"}],"type":"x"},"status":400}"#,
        r#"{"errors":[{"message":"secret"}],"data":null}"#,
    ];
    for text in cases {
        assert_gap(&read(text), 0, "reports an error");
        assert_gap(&read(reply(&format!("{{\"value\":[@1]}}\n{text}"))), 1, "reports an error");
    }
}

#[test]
fn pages_in_one_file_add_up() {
    let linked =
        [r#"{"value":[@1],"next":"b"}"#, r#"{"value":[@2],"next":"c"}"#, r#"{"value":[@3]}"#];
    let counted = [1, 2, 3].map(|n| format!(r#"{{"total":3,"items":[@{n}]}}"#));
    for pages in [linked.map(reply), counted.each_ref().map(|page| reply(page))] {
        for text in [pages.join("\n"), format!("[{}]", pages.join(","))] {
            assert_eq!(read(text).clean().column("id"), json!(["A-1", "A-2", "A-3"]));
        }
        let outcome = read(pages[..2].join("\n"));
        assert_gap(&outcome, 2, "save all its pages");
        assert_eq!(outcome.problem_lines(), [2]);
        // A whole reply does not make up for the next one.
        assert_gap(&read(format!("{}\n{}", pages.join("\n"), pages[0])), 4, "save all its pages");
    }
}

#[test]
fn a_page_saved_twice_counts_once() {
    assert_gap(&read(reply("{\"total\":2,\"items\":[@1]}\n").repeat(2)), 2, "holds 1 of 2");
}

#[test]
fn appended_pages_read_like_a_fresh_file() {
    let text = reply(
        "@1\n{\"found\":[],\"next\":\"b\"}\n{\"found\":[]}\n{\"value\":[@2],\"more\":true}\n",
    );
    follow(text.as_bytes(), (0..=text.len()).map(|length| (length, true)));
}
