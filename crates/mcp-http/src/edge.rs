//! The Host and Origin checks, which keep web pages from reaching the server through a browser.

use std::net::IpAddr;

use http::header::{HOST, ORIGIN};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue};
use soc_net::is_loopback;
use url::Url;

use crate::denial::Denial;
use crate::settings::{HttpSettings, StartError};

pub(crate) struct Edge {
    /// Names in lower case. Without a port, any port matches.
    hosts: Vec<(String, Option<u16>)>,
    origins: Vec<String>,
}

/// Which Host headers a route takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hosts {
    Allowed,
    /// Any IP address too: load balancers probe by address, and DNS rebinding needs a name.
    AllowedOrAddress,
}

impl Edge {
    pub(crate) fn new(settings: &HttpSettings) -> Result<Self, StartError> {
        let host = |entry: &String| {
            let (name, port) = split_host(entry).ok_or_else(|| {
                StartError(format!(
                    "{entry:?} in `allowed_hosts` is not a host. Write a name or an address with \
                     no scheme, path or wildcard, such as \"soc.example.com\" or \"[fd00::1]:8000\""
                ))
            })?;
            Ok((name.to_ascii_lowercase(), port))
        };
        let origin = |entry: &String| {
            origin_of(entry).ok_or_else(|| {
                StartError(format!(
                    "{entry:?} in `allowed_origins` is not an origin. Write a scheme and a host \
                     with no path or wildcard, such as \"https://chat.example.com\""
                ))
            })
        };
        Ok(Self {
            hosts: settings.allowed_hosts.iter().map(host).collect::<Result<_, _>>()?,
            origins: settings.allowed_origins.iter().map(origin).collect::<Result<_, _>>()?,
        })
    }

    /// Whether any allowed name is one that other machines would use.
    pub(crate) fn has_outside_names(&self) -> bool {
        self.hosts.iter().any(|(name, _)| !is_loopback(name))
    }

    pub(crate) fn check(&self, request: &Parts, hosts: Hosts) -> Result<(), Denial> {
        let host = single_header(&request.headers, &HOST).unwrap_or_default();
        let agrees = request.uri.authority().is_none_or(|target| target == host);
        // guard: http_host
        if !(agrees && self.allows_host(host, hosts)) {
            return Err(Denial::ForeignHost);
        }
        if !request.headers.contains_key(ORIGIN) {
            return Ok(());
        }
        let origin = single_header(&request.headers, &ORIGIN).unwrap_or_default();
        let site = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://"));
        let own = site.is_some_and(|site| site.eq_ignore_ascii_case(host));
        // guard: http_origin
        if !own && self.listed_origin(&request.headers).is_none() {
            return Err(Denial::ForeignOrigin);
        }
        Ok(())
    }

    /// The request's origin, if the operator has listed it.
    pub(crate) fn listed_origin<'a>(&self, headers: &'a HeaderMap) -> Option<&'a HeaderValue> {
        let origin = single_header(headers, &ORIGIN)?;
        let listed = self.origins.iter().any(|listed| listed.eq_ignore_ascii_case(origin));
        headers.get(ORIGIN).filter(|_| listed)
    }

    fn allows_host(&self, host: &str, hosts: Hosts) -> bool {
        let Some((name, port)) = split_host(host) else { return false };
        let listed = |(allowed, only_on): &(String, Option<u16>)| {
            // Clients leave a default port out.
            let on_port = |only| port.map_or(matches!(only, 80 | 443), |port| port == only);
            allowed.eq_ignore_ascii_case(name) && only_on.is_none_or(on_port)
        };
        is_loopback(name)
            || self.hosts.iter().any(listed)
            || (hosts == Hosts::AllowedOrAddress && address(name).is_some())
    }
}

/// The header's text, if it is there exactly once.
pub(crate) fn single_header<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

/// The name and the port of `name`, `name:port` or `[v6]:port`.
pub(crate) fn split_host(host: &str) -> Option<(&str, Option<u16>)> {
    let (name, port) = match host.rsplit_once(':') {
        Some((name, port)) if !host.ends_with(']') => (name, Some(port.parse().ok()?)),
        _ => (host, None),
    };
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
    (!name.is_empty() && (plain || address(name).is_some())).then_some((name, port))
}

fn address(name: &str) -> Option<IpAddr> {
    match name.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')) {
        Some(inner) => inner.parse().ok().map(IpAddr::V6),
        None => name.parse().ok().map(IpAddr::V4),
    }
}

/// The origin as a browser would send it.
fn origin_of(entry: &str) -> Option<String> {
    let url = Url::parse(entry).ok()?;
    let (host, _) = split_host(url.host_str()?)?;
    let bare = matches!(url.path(), "" | "/") && url.query().is_none() && url.username().is_empty();
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    bare.then(|| format!("{}://{host}{port}", url.scheme()))
}
