//! Why a cluster gave no answer, in words for its operator.

use soc_core::port::PortError;
use soc_net::Fault;

use super::AccessError;
use super::product::Product;

/// No message holds a URL, a secret or any part of a query, so the model may see them too.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Failure {
    #[error("the call was stopped")]
    Stopped,
    #[error("{0}")]
    Access(AccessError),
    #[error("the cluster did not accept the user name and password, or the API key (401)")]
    Unauthorized,
    #[error("the account lacks a privilege (403); it needs {} on these indexes", .0.privileges())]
    Forbidden(Product),
    #[error("the cluster's certificate is not trusted ({0}); check `ca_file` and the host name")]
    Certificate(&'static str),
    #[error("no TLS connection could be made; check that the port speaks https")]
    Tls,
    #[error("the connection was refused; check the port, and that the cluster runs")]
    Refused,
    #[error("the cluster's host name does not resolve")]
    UnknownHost,
    #[error("the connection failed or broke off; check the network, and http against https")]
    Broken,
    #[error("the cluster did not answer in time; `search_fields` and `max_window` lessen its work")]
    Timeout,
    #[error("the cluster is too busy or has no live shard ({0}), also after retries")]
    Busy(u16),
    #[error("the cluster answered with a redirect, which is not followed; give the final URL")]
    Redirect,
    #[error("the cluster's reply is larger than {0} MiB")]
    TooLarge(u64),
    #[error(
        "no open index fits `index`; check the name or pattern, and that the account may read it"
    )]
    NoIndex,
    #[error("the cluster has expensive queries turned off")]
    Expensive,
    #[error("a query needs more clauses than the cluster allows; narrow the question")]
    TooManyClauses,
    /// No fault of the cluster: the question is one that cannot be answered there.
    #[error("{0}")]
    Refusal(PortError),
    #[error("the cluster refused a request ({0} {1})")]
    Rejected(u16, String),
    #[error(
        "the reply is not OpenSearch's or Elasticsearch's; check that the URL names the REST port"
    )]
    Garbled,
    #[error("the cluster is Elasticsearch; write `elasticsearch` in place of `opensearch`")]
    IsElasticsearch,
    #[error(
        "the reply is not Elasticsearch's, as it has no X-Elastic-Product header; for OpenSearch or \
         Wazuh write `opensearch` in place of `elasticsearch`, or else check the port and any proxy"
    )]
    IsNotElasticsearch,
}

/// What a cluster says when it refuses a query for its cost.
pub(super) const EXPENSIVE: &str = "'search.allow_expensive_queries' is set to false";
pub(super) const CLAUSE_LIMIT: &str = "maxClauseCount is set to";

impl Failure {
    pub(super) fn of_status(product: Product, status: u16, body: &[u8]) -> Self {
        let body: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
        // Only the error's type: its reason may quote the query.
        let kind = ["/error/root_cause/0/type", "/error/type"]
            .into_iter()
            .find_map(|pointer| body.pointer(pointer)?.as_str())
            .filter(|kind| {
                kind.len() < 64 && kind.bytes().all(|b| b.is_ascii_lowercase() || b == b'_')
            });
        match (status, kind) {
            (300..=399, _) => Self::Redirect,
            (401, _) => Self::Unauthorized,
            (403, _) => Self::Forbidden(product),
            (429 | 503, _) => Self::Busy(status),
            (_, Some("index_not_found_exception" | "index_closed_exception")) => Self::NoIndex,
            (404, None) => Self::Garbled,
            _ if body.to_string().contains(EXPENSIVE) => Self::Expensive,
            _ if body.to_string().contains(CLAUSE_LIMIT) => Self::TooManyClauses,
            _ => Self::Rejected(status, kind.unwrap_or("without a reason").to_owned()),
        }
    }

    pub(super) fn of_transport(error: &ureq::Error) -> Self {
        match Fault::of(error) {
            Fault::Certificate(flaw) => Self::Certificate(flaw),
            Fault::Tls => Self::Tls,
            Fault::Refused => Self::Refused,
            Fault::UnknownHost => Self::UnknownHost,
            Fault::Timeout => Self::Timeout,
            Fault::TooLarge(bytes) => Self::TooLarge(bytes >> 20),
            Fault::NotHttp => Self::Garbled,
            Fault::Broken => Self::Broken,
        }
    }
}
