//! `check_indicators`.

use serde_json::json;
use soc_core::record::Classification::Malicious;

use crate::support::{Soc, column, intel, joined, small_soc};

#[track_caller]
fn extracts(text: &str, expected: &[&str]) {
    let answer =
        Soc::of([intel("listed.zip", Malicious)]).answer("check_indicators", json!({"text": text}));
    assert_eq!(column(&answer["indicators"], "ioc"), json!(expected), "{text}");
}

#[test]
fn each_kind_is_found_defanged_or_not() {
    extracts(
        "Go to hxxps[://]Login[.]bad(.)example/A?b=1.",
        &["hxxps://login.bad.example/A?b=1", "login.bad.example"],
    );
    extracts(
        "(see http://bad.example/x_(1)), <http://bad.example/y>",
        &["hxxp://bad.example/x_(1)", "bad.example", "hxxp://bad.example/y"],
    );
    extracts("[click](http://bad.example/z)", &["hxxp://bad.example/z", "bad.example"]);
    extracts(
        "http://a.example/1,http://b.example/2",
        &["hxxp://a.example/1", "a.example", "hxxp://b.example/2", "b.example"],
    );
    extracts("bad.example/pay", &["bad.example/pay", "bad.example"]);
    extracts("From: pay.roll[at]bad[dot]example", &["pay.roll@bad.example", "bad.example"]);
    extracts(
        "203.0.113[.]9:443,2001:db8::1;198.51.100.1-198.51.100.2",
        &["203.0.113.9", "2001:db8::1", "198.51.100.1", "198.51.100.2"],
    );
    extracts("md5:D41D8CD98F00B204E9800998ECF8427E\n", &["d41d8cd98f00b204e9800998ecf8427e"]);
    extracts("b\u{200b}ad.example p\u{430}y.example", &["bad.example", "xn--py-7kc.example"]);
    extracts(r"\\files.example\share", &["files.example"]);
}

#[test]
fn a_url_inside_a_redirector_is_found() {
    let expected = [
        "hxxps://safe.example/?u=http%3A%2F%2Fbad.example%2Fx",
        "safe.example",
        "hxxp://bad.example/x",
        "bad.example",
    ];
    extracts("https://safe.example/?u=http%3A%2F%2Fbad.example%2Fx", &expected);
}

#[test]
fn file_names_and_numbers_are_not_taken_for_indicators() {
    extracts(r"cmd.exe report.docx run.sh setup.py C:\Temp\more.com System.Net.WebClient", &[]);
    extracts("version 1.2.3.4.5 at 10:30:15, 999.1.1.1, std::add, aa:bb:cc:dd:ee:01", &[]);
}

#[test]
fn a_name_like_a_file_counts_if_it_is_defanged_or_listed() {
    extracts(
        "other.zip listed.zip defanged[.]zip www.third.zip",
        &["listed.zip", "defanged.zip", "www.third.zip"],
    );
}

#[test]
fn the_worst_come_first_with_their_sightings() {
    let text = "good.example 10.0.0.1 203.0.113.9 evil.example evil.example";
    let rows =
        &Soc::of(small_soc()).answer("check_indicators", json!({"text": text}))["indicators"];
    assert_eq!(
        column(rows, "ioc"),
        json!(["evil.example", "203.0.113.9", "10.0.0.1", "good.example"])
    );
    assert_eq!(
        column(rows, "classification"),
        json!(["malicious", "suspicious", "unknown", "unknown"])
    );
    assert_eq!(column(&column(rows, "sightings"), "count"), json!([1, 1, 1, 0]));
}

#[test]
fn a_long_list_is_paged_and_loses_nothing() {
    let text: String = (0..900)
        .map(|n| format!("10.9.{}.{} ", n / 256, n % 256))
        .chain(["evil.example".into()])
        .collect();
    let pages = Soc::of(small_soc()).pages("check_indicators", json!({"text": text}));
    assert_eq!(
        (&pages[0]["total"], &pages[0]["indicators"][0]["ioc"]),
        (&json!(901), &json!("evil.example"))
    );
    assert_eq!(joined(&pages, "indicators").as_array().unwrap().len(), 901);
}

#[test]
fn markup_and_careless_typing_hide_nothing() {
    extracts(
        r#"<a href="http://bad.example/?a=1&amp;b=2">"#,
        &["hxxp://bad.example/?a=1&b=2", "bad.example"],
    );
    extracts("see _bad.example_ and _dmarc.corp.example", &["bad.example", "_dmarc.corp.example"]);
    extracts(
        "bad\u{3002}example, \u{898b}\u{308b}\u{3002}b.example",
        &["bad.example", "b.example"],
    );
    extracts("Open listed.zip.Then wait.", &["listed.zip"]);
    extracts("listed.zip.bak", &[]);
}

#[test]
fn a_mail_filters_link_stands_for_its_target() {
    for link in [
        "https://urldefense.proofpoint.com/v1/url?u=http://bad.example/a-b_c?d%3D1%2B2&k=oIv%3D%0A&r=x",
        "https://urldefense.proofpoint.com/v2/url?u=http-3A__bad.example_a-2Db-5Fc-3Fd-3D1-2B2&d=Dw&e=",
        "https://urldefense.com/v3/__http://bad.example/a-b_c?d=1*2__;Kw!!Org!sig$",
        "hxxps://urldefense[.]us/v3/__hxxp:/bad[.]example/a-b_c?d=1*2__;Kw!!Org!sig$",
        "https://urldefense.com/v3/__http:**Abad.example*a-b_c*d=1*2__;Ly8vPys!!Org!sig$",
        "urldefense.com/v3/__http://bad.example/a-b_c?d=1+2__;!!Org!sig$",
        "https://eur02.safelinks.protection.outlook.com/ap/w-1/?url=http%3A%2F%2Fbad.example%2Fa-b_c%3Fd%3D1%2B2&amp;data=05%7Cann%40corp.example",
        "https://statics.teams.cdn.office.net/evergreen-assets/safelinks/1/atp-safelinks.html?url=http%3A%2F%2Fbad.example%2Fa-b_c%3Fd%3D1%2B2",
        "https://nam06.safelinks.protection.outlook.com/?url=https%3A%2F%2Furldefense.com%2Fv3%2F__http%3A%2F%2Fbad.example%2Fa-b_c%3Fd%3D1*2__%3BKw!!Org!sig%24&data=1",
        "https://urldefense.com/v3/__https://urldefense.com/v3/__http://bad.example/a-b_c?d=1*2__;Kw!!A!b$__;Kg!!C!d$",
    ] {
        extracts(&format!("Sign in <{link}>."), &["hxxp://bad.example/a-b_c?d=1+2", "bad.example"]);
    }
    // Two letters of two bytes each: a run of four bytes, or of two characters.
    for run in ["**C", "**A"] {
        let link = format!("https://urldefense.com/v3/__http://bad.example/{run}__;w6nDqQ!!O!s$");
        extracts(&link, &["hxxp://bad.example/%C3%A9%C3%A9", "bad.example"]);
    }
}

#[test]
fn a_wrapper_is_shown_if_it_is_listed_damaged_or_only_an_imitation() {
    let iocs = |listed: &str, text: &str| {
        let soc = Soc::of([intel(listed, Malicious)]);
        column(&soc.answer("check_indicators", json!({"text": text}))["indicators"], "kind")
    };
    let link = "https://urldefense.com/v2/url?u=http-3A__bad.example_";
    assert_eq!(iocs(link, link), json!(["url", "url", "domain"]));
    assert_eq!(iocs("https://urldefense.com/v2/url?u=other", link), json!(["url", "domain"]));
    extracts(
        "https://urldefense.com/v2/url?d=1",
        &["hxxps://urldefense.com/v2/url?d=1", "urldefense.com"],
    );
    extracts(
        "https://urldefense.com.bad.example/v2/url?u=good.example",
        &["hxxps://urldefense.com.bad.example/v2/url?u=good.example", "urldefense.com.bad.example"],
    );
}

#[test]
fn links_are_followed_eight_deep_and_the_rest_is_declared() {
    let soc = Soc::of([intel("bad.example", Malicious)]);
    for (depth, classification, complete) in [(8, "malicious", true), (9, "unknown", false)] {
        let wrap = |inner, _| format!("https://urldefense.com/v3/__{inner}__;!!O!s$");
        let text = (0..depth).fold("http://bad.example/".to_owned(), wrap);
        let answer = soc.answer("check_indicators", json!({"text": text}));
        assert_eq!(answer["indicators"][0]["classification"], classification);
        assert_eq!(answer["coverage"]["complete"], complete);
    }
}
