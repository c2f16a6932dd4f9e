//! Where the requests and replies of OpenSearch and Elasticsearch differ.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ureq::http::HeaderMap;

use super::failure::Failure;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Product {
    #[default]
    OpenSearch,
    Elasticsearch,
}

impl Product {
    /// The key of a source that holds its URL.
    pub(super) fn key(self) -> &'static str {
        match self {
            Self::OpenSearch => "opensearch",
            Self::Elasticsearch => "elasticsearch",
        }
    }

    pub(super) fn privileges(self) -> &'static str {
        match self {
            Self::OpenSearch => "read, indices:admin/mappings/get and indices:monitor/settings/get",
            Self::Elasticsearch => "read and view_index_metadata",
        }
    }

    /// The parameters that end a search. `timeout` gives what was found so far. For work that
    /// ignores it OpenSearch needs a second one, and Elasticsearch only that the client hangs up.
    pub(super) fn time_limits(self, time: Duration) -> String {
        // The cluster's request cache has `timeout` in its key, so it is rounded.
        let soft = (time.as_millis() * 2 / 3).max(1).next_multiple_of(50);
        let hard = time.as_millis() + 1;
        match self {
            // guard: cluster_time_limit
            Self::OpenSearch => format!("timeout={soft}ms&cancel_after_time_interval={hard}ms"),
            Self::Elasticsearch => format!("timeout={soft}ms"),
        }
    }

    /// Elasticsearch shows a key both encoded, and as `id:key` for Beats and Logstash.
    pub(super) fn api_key(self, secret: String) -> String {
        if self == Self::Elasticsearch && secret.contains(':') {
            return STANDARD.encode(secret);
        }
        secret
    }

    /// By the headers of a successful reply. `GET /` would need the privilege `monitor`, and
    /// Wazuh's indexer passes itself off there.
    pub(super) fn check(self, headers: &HeaderMap) -> Result<(), Failure> {
        let is_elasticsearch = headers.contains_key("X-Elastic-Product");
        // guard: cluster_product_is_checked
        match (self, is_elasticsearch) {
            (Self::OpenSearch, true) => Err(Failure::IsElasticsearch),
            (Self::Elasticsearch, false) => Err(Failure::IsNotElasticsearch),
            _ => Ok(()),
        }
    }
}
