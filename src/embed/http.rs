//! The HTTP client for model hubs and embedding servers.

use std::sync::Arc;
use std::time::Duration;

use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

/// Trusts the system's certificate store, and gives up on a server that is silent for `timeout`.
#[expect(deprecated, reason = "the other provider adds minutes of C to every build")]
pub(super) fn agent(timeout: Duration) -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("laozhen/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .timeout_resolve(Some(timeout.min(Duration::from_secs(15))))
        .timeout_connect(Some(timeout.min(Duration::from_secs(15))))
        .timeout_per_read(Some(timeout))
        .timeout_per_write(Some(timeout))
        .build()
        .into()
}

/// The seconds in an environment variable, or the default.
pub(super) fn timeout(variable: &str, default_seconds: u64) -> Duration {
    let seconds = std::env::var(variable).ok().and_then(|seconds| seconds.parse().ok());
    Duration::from_secs(seconds.unwrap_or(default_seconds).clamp(1, 3600))
}
