//! Feeds from nginx: TLS, keys, validators, gzip, redirects and its limit on requests.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{SECRET, User};
use crate::e2e::nginx::Nginx;

pub(super) fn run(binary: &Path) -> Result<()> {
    let files = tempfile::tempdir()?;
    let publish = |text: &str| fs::write(files.path().join("list.txt"), text);
    let nginx = Nginx::start(|site| {
        // The certificate is not for the second address.
        let (address, other) = (&site.address, site.address.replace("127.0.0.1", "127.0.0.2"));
        let list = files.path().join("list.txt");
        let (certificate, key, list) =
            (site.certificate.display(), site.key.display(), list.display());
        Ok(format!(
            "limit_req_zone $server_port zone=slow:1m rate=1r/m;
            server {{
                listen {address} ssl; listen {other} ssl;
                ssl_certificate {certificate}; ssl_certificate_key {key};
                gzip on; gzip_types *; gzip_min_length 1;
                location = /list {{ if ($arg_key != {SECRET}) {{ return 401; }} alias {list}; }}
                location = /moved {{ return 301 /list$is_args$args; }}
                location = /away {{ return 302 https://{other}/list$is_args$args; }}
                location = /denied {{ deny all; }}
                location = /slow {{
                    limit_req zone=slow; limit_req_status 429; add_header Retry-After 60 always;
                    alias {list};
                }}
            }}"
        ))
    })?;
    let trust = format!("ca_file = '{}'", nginx.ca_file().display());
    let user_of = |url: &str, more: &str| {
        let keys = format!("service = 'feed'\nurl = '{url}?key=API_KEY'\napi_key_env = 'SECRET'");
        User::new(binary, &format!("{keys}\n{more}"))
    };
    let user = |path: &str| user_of(&format!("{}/{path}", nginx.url()), &trust);

    let mut main = user("list")?;
    publish("203.0.113.7\n203.0.113.8\n")?;
    main.syncs("a first download", json!({"added": 2, "requests": 1, "bytes": 24}))?;
    main.syncs("an unchanged feed", json!({"added": 0, "records": 2, "bytes": 0}))?;
    publish("203.0.113.8\n203.0.113.9\n203.0.113.10\n")?;
    main.syncs("a changed feed", json!({"records": 3}))?;
    publish("")?;
    main.syncs("an emptied feed", json!({"cause": "bad_reply"}))?;
    main.secret = "a-wrong-key";
    main.syncs("a wrong key", json!({"cause": "bad_key"}))?;
    main.finds("203.0.113.9", "203.0.113.7")?;

    publish("203.0.113.7\n")?;
    user("moved")?.syncs("a redirect", json!({"added": 1, "requests": 2}))?;
    user("away")?.syncs("a redirect to another host", json!({"cause": "other_host"}))?;
    user("denied")?.syncs("a denial", json!({"cause": "no_permission"}))?;
    let slow = user("slow")?;
    slow.syncs("within the limit", json!({"added": 1}))?;
    slow.syncs("past the limit", json!({"cause": "rate_limit"}))?;

    let url = format!("{}/list", nginx.url());
    let untrusted = |flaw| json!({"cause": "certificate", "message": flaw});
    user_of(&url, "")?.syncs("without ca_file", untrusted("no known authority"))?;
    user_of(&url.replace("127.0.0.1", "127.0.0.2"), &trust)?
        .syncs("another name", untrusted("for another name"))
}
