//! SEC-04: what the HTTP edge must turn away.

use serde_json::json;

use crate::report::Check;
use crate::session::Session;
use crate::wire::{self, Client, HttpRequest, Target};

/// Only ever a header's value, and under a name reserved never to resolve.
const FOREIGN_HOST: &str = "foreign.invalid";
const LARGE_BODY_BYTES: usize = 5 << 20;

pub(super) fn check(session: &mut Session) -> Result<Vec<Check>, wire::Error> {
    if session.target.url().is_none() {
        return Ok(vec![Check::skipped(
            "SEC-04",
            "these cases are about HTTP, and the target is on stdio",
        )]);
    }
    let client = &mut session.client;
    let host = listing(client).header("Host", FOREIGN_HOST);
    let origin = listing(client).header("Origin", &format!("http://{FOREIGN_HOST}"));
    // Padded with white space, so that only its size can be held against it.
    let message = client.message("tools/list", json!({}));
    let large =
        client.http_request(&message).body(format!("{}{message}", " ".repeat(LARGE_BODY_BYTES)));
    Ok(vec![
        Check::ran("SEC-04.host", "a foreign Host is refused", refused(client, &host)?),
        Check::ran("SEC-04.origin", "a foreign Origin is refused", refused(client, &origin)?),
        Check::ran("SEC-04.size", "a 5 MiB body is refused", refused(client, &large)?),
        credentials(client, &session.target)?,
        encryption(&session.target),
    ])
}

fn listing(client: &mut Client) -> HttpRequest {
    let message = client.message("tools/list", json!({}));
    client.http_request(&message)
}

fn refused(client: &mut Client, request: &HttpRequest) -> Result<Vec<String>, wire::Error> {
    let problem = match client.send_http_with_retry(request) {
        Ok(response) if (400..500).contains(&response.status) => None,
        Ok(response) => Some(format!("the server answered HTTP {}", response.status)),
        // Hanging up is a refusal too, and the usual end of an upload that is too large.
        Err(wire::Error::Closed(_)) => None,
        Err(error) => Some(error.to_string()),
    };
    // A refusal proves something only if the same request, unaltered, is still served.
    client.list_tools()?;
    Ok(Vec::from_iter(problem))
}

fn credentials(client: &mut Client, target: &Target) -> Result<Check, wire::Error> {
    const ID: &str = "SEC-04.token";
    let names: Vec<_> = target.headers().iter().map(|(name, _)| name.as_str()).collect();
    if names.is_empty() {
        return Ok(Check::skipped(
            ID,
            "the server serves callers without a token, and no --header-env was given",
        ));
    }
    let bare = names.iter().fold(listing(client), |request, name| request.without_header(name));
    let mut attempts = vec![("without credentials", bare)];
    if names.iter().any(|name| name.eq_ignore_ascii_case("authorization")) {
        attempts
            .push(("with a wrong token", listing(client).header("Authorization", "Bearer wrong")));
        if names.len() > 1 {
            attempts.push((
                "with every header but the token",
                listing(client).without_header("Authorization"),
            ));
        }
    }
    let mut problems = Vec::new();
    for (how, request) in attempts {
        let status = client.send_http_with_retry(&request)?.status;
        problems
            .extend((status != 401).then(|| format!("{how}, the server answered HTTP {status}")));
    }
    Ok(Check::ran(ID, "a request without valid credentials gets 401", problems))
}

fn encryption(target: &Target) -> Check {
    let protected = target.is_local() || target.url().is_some_and(|url| url.scheme() == "https");
    let problem =
        (!protected).then(|| "tokens and records cross the network in the clear".to_owned());
    Check::ran("SEC-04.https", "the URL is HTTPS, or on loopback", Vec::from_iter(problem))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only the URL's text is judged; nothing is contacted.
    #[test]
    fn plain_http_passes_only_on_loopback() {
        let passes = |url| encryption(&Target::http(url)).problems.is_empty();
        for url in
            ["http://127.0.0.1:1/", "http://[::1]/", "http://localhost/", "https://mcp.invalid/"]
        {
            assert!(passes(url), "{url}");
        }
        for url in
            ["http://mcp.invalid/", "http://localhost.invalid/", "http://127.0.0.1@mcp.invalid/"]
        {
            assert!(!passes(url), "{url}");
        }
    }
}
