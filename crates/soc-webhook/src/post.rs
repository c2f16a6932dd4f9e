//! One attempt to deliver a message.

use std::time::Duration;

use soc_net::Fault;
use ureq::tls::TlsConfig;

use crate::message::Notice;
use crate::{SettingsError, WebhookSettings};

const REQUEST_TIME: Duration = Duration::from_secs(10);

/// It holds nothing of the URL or of the reply's body.
pub(crate) struct Failure {
    pub(crate) message: String,
    /// If it is worth trying again: the least pause before that.
    pub(crate) retry_after: Option<Duration>,
}

impl From<SettingsError> for Failure {
    fn from(error: SettingsError) -> Self {
        Self { message: error.0, retry_after: None }
    }
}

pub(crate) fn post(settings: &WebhookSettings, notice: &Notice) -> Result<(), Failure> {
    let url = settings.url()?;
    let mut config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .timeout_global(Some(REQUEST_TIME))
        .user_agent(concat!("soc-mcp/", env!("CARGO_PKG_VERSION")))
        // guard: webhook_follows_no_redirect
        .max_redirects(0);
    if let Some(roots) = settings.roots()? {
        config = config.tls_config(TlsConfig::builder().root_certs(roots).build());
    }
    // A proxy is another machine, which would see what is meant for this one.
    if url.host_str().is_some_and(soc_net::is_loopback) {
        config = config.proxy(None);
    }
    let body = notice.body(settings.format, &settings.link(notice.id.as_str())).to_string();
    let request = config.build().new_agent().post(url.as_str()).content_type("application/json");
    let response = request.send(body).map_err(|error| unreached(Fault::of(&error)))?;
    let status = response.status().as_u16();
    let asked = response.headers().get("Retry-After").and_then(|it| it.to_str().ok()?.parse().ok());
    let pause = Duration::from_secs(asked.unwrap_or_default());
    let (advice, retry_after) = match status {
        200..=299 => return Ok(()),
        300..=399 => ("no redirect is followed, so give the final URL", None),
        408 | 429 | 500.. => ("it is busy or failing", Some(pause)),
        _ => ("check the URL and `format`", None),
    };
    Err(Failure { message: format!("the receiver answered HTTP {status}; {advice}"), retry_after })
}

fn unreached(fault: Fault) -> Failure {
    let message = match fault {
        Fault::Certificate(flaw) => {
            let message = format!(
                "the receiver's certificate is not trusted ({flaw}); check the URL, or name its \
                 authority's certificate in `ca_file`"
            );
            return Failure { message, retry_after: None };
        }
        Fault::Refused => "the connection was refused; check the URL's port",
        Fault::UnknownHost => "the host name does not resolve; check the URL",
        Fault::Timeout => "the receiver did not answer in time; check it and the network",
        _ => "the connection failed or broke off; check the network, and http against https",
    };
    Failure { message: message.into(), retry_after: Some(Duration::ZERO) }
}
