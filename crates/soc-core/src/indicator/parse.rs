//! From any spelling of an indicator to its normal form.

use std::borrow::Cow;
use std::net::IpAddr;

use ipnet::IpNet;
use url::{Host, Position, Url};

use super::{Indicator, Shape};
use crate::text::{fold, refang};

pub(super) fn any(written: &str) -> Indicator {
    if let Ok(address) = written.parse::<IpAddr>() {
        return address.into();
    }
    let refanged = refang(written.trim());
    let text = refanged.as_ref();
    hash(text)
        .or_else(|| host(text))
        .or_else(|| network(text))
        .or_else(|| host_with_port(text))
        .or_else(|| url(text))
        .or_else(|| email(text))
        .unwrap_or_else(|| other(written.trim()))
}

fn other(text: &str) -> Indicator {
    let folded = fold(text);
    // Folding can make an indicator of it, as the Kelvin sign becomes a `k`.
    if !text.is_ascii() && folded != text {
        return any(&folded);
    }
    Indicator::plain(folded.into_owned(), Shape::Other)
}

/// MD5, SHA-1, SHA-256 and SHA-512.
pub(super) fn hash(text: &str) -> Option<Indicator> {
    (matches!(text.len(), 32 | 40 | 64 | 128) && text.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| Indicator::plain(text.to_ascii_lowercase(), Shape::Hash))
}

fn host(text: &str) -> Option<Indicator> {
    let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    let bare = bare.strip_suffix('.').unwrap_or(bare);
    bare.parse::<IpAddr>().ok().map(Indicator::from).or_else(|| domain(text))
}

pub(super) fn domain(text: &str) -> Option<Indicator> {
    let name = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else if let Ok(Host::Domain(punycode)) = Host::parse(text) {
        punycode
    } else {
        return None;
    };
    let name = name.strip_suffix('.').unwrap_or(&name);
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    let (_, last) = name.rsplit_once('.')?;
    let well_formed = name.len() <= 253
        && last.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.split('.').all(is_label);
    well_formed.then(|| Indicator::plain(name.to_owned(), Shape::Domain))
}

fn network(text: &str) -> Option<Indicator> {
    let network = text.parse::<IpNet>().ok()?.trunc();
    Some(if network.prefix_len() == network.max_prefix_len() {
        network.addr().into()
    } else {
        Indicator::plain(network.to_string(), Shape::Network(network))
    })
}

fn host_with_port(text: &str) -> Option<Indicator> {
    let (name, port) = text.rsplit_once(':')?;
    let port: u16 = port.parse().ok()?;
    let host = host(name)?;
    let text = format!("{}:{port}", in_authority(&host));
    Some(Indicator { text: text.into(), key: Some(host.text), shape: host.shape })
}

pub(super) fn url(text: &str) -> Option<Indicator> {
    let is_scheme_char = |c: char| c.is_ascii_alphanumeric() || "+-".contains(c);
    let has_scheme =
        text.split_once("://").is_some_and(|(scheme, _)| scheme.chars().all(is_scheme_char));
    let url = if has_scheme {
        Url::parse(text).ok()?
    } else {
        let (authority, _) = text.split_once('/')?;
        host(authority).or_else(|| host_with_port(authority))?;
        Url::parse(&format!("http://{text}")).ok()?
    };
    let name = url.host_str().filter(|name| !name.is_empty())?;
    let host = host(name)
        .unwrap_or_else(|| Indicator::plain(fold(&stable(name)).into_owned(), Shape::Other));
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    let root = if url.path().is_empty() { "/" } else { "" };
    let path_and_query = stable(&url[Position::BeforePath..Position::AfterQuery]);
    let key = [&in_authority(&host), &port, root, &path_and_query].concat();
    // `192.0.2.0:80/24` loses its port, and without a scheme would then read back as a network.
    let needs_scheme = has_scheme || network(&key).is_some();
    let before_host = stable(if needs_scheme { &url[..Position::BeforeHost] } else { "" });
    let text = [&*before_host, &key, &stable(&url[Position::AfterQuery..])].concat();
    Some(Indicator {
        text: text.into(),
        key: Some(key.into()),
        shape: Shape::Url { host: host.into() },
    })
}

/// A part of a URL, percent-encoded if it still looks defanged, as `[[.]]` does after one round.
/// Stores keep only the normal form, which must therefore read back as itself.
fn stable(part: &str) -> Cow<'_, str> {
    if refang(part) == part {
        return part.into();
    }
    let encode = |c: char| match c {
        '[' | '(' | '{' | 'x' | 'X' => format!("%{:02X}", c as u8),
        _ => c.into(),
    };
    part.chars().map(encode).collect()
}

fn in_authority(host: &Indicator) -> String {
    match host.shape {
        Shape::Ip(IpAddr::V6(address)) => format!("[{address}]"),
        _ => host.text.raw().to_owned(),
    }
}

pub(super) fn email(text: &str) -> Option<Indicator> {
    let (local, name) = text.split_once('@')?;
    let domain =
        domain(name).filter(|_| !local.is_empty() && local.chars().all(is_mailbox_char))?;
    let text = format!("{}@{}", fold(local), domain.text.raw());
    Some(Indicator::plain(text, Shape::Email { domain: domain.into() }))
}

fn is_mailbox_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._%+-".contains(c)
}
