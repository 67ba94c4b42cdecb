//! What every request passes through: who is calling, what they send, and the log.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::extract::{MatchedPath, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::failure::Failure;
use super::{Access, App, dify, keys, pages};
use crate::Error;

/// The largest body of a request that writes documents or a file, and of any other.
pub(super) const LARGE_BODY: usize = 64 << 20;
pub(super) const SMALL_BODY: usize = 1 << 20;
const BODY_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Default)]
pub(super) struct Caller {
    /// The name of their key.
    pub name: Option<String>,
    pub access: Access,
}

pub(super) async fn admit(State(app): State<Arc<App>>, mut request: Request, next: Next) -> Response {
    let (started, method) = (Instant::now(), request.method().clone());
    let route = request.extensions().get::<MatchedPath>().map_or("unknown", MatchedPath::as_str).to_owned();
    let caller = if pages::is_public(&route) { Ok(Caller::default()) } else { identify(&app, request.headers()) };
    let key = caller.as_ref().ok().and_then(|caller| caller.name.clone());
    let mut response = match caller {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        Err(failure) if route.ends_with("/retrieval") => dify::refusal(failure, request.headers()),
        Err(failure) => failure.into_response(),
    };
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, header::HeaderValue::from_static("nosniff"));
    headers.insert(header::CACHE_CONTROL, header::HeaderValue::from_static("no-store"));

    let (status, took) = (response.status().as_u16(), started.elapsed());
    app.metrics.record(&route, status, took);
    let mut entry = json!({"event": "request", "method": method.as_str(), "route": route, "status": status, "ms": took.as_micros() as f64 / 1e3, "key": key});
    if let Some(failure) = response.extensions().get::<Failure>() {
        entry["error"] = failure.detail.as_deref().unwrap_or(failure.code).into();
    }
    (app.log)(entry);
    response
}

fn identify(app: &App, headers: &HeaderMap) -> Result<Caller, Failure> {
    let listed = app.keys.read()?;
    if listed.is_some() {
        app.needs_key.store(true, Relaxed);
    }
    if !app.needs_key.load(Relaxed) {
        return match is_local(headers) {
            true => Ok(Caller { name: None, access: Access { can_write: true, ..Access::default() } }),
            false => {
                Err(Error::Forbidden("without API keys, only this machine's own pages and programs are served".into())
                    .into())
            }
        };
    }
    let key = bearer(headers).and_then(|secret| keys::find(listed?, secret));
    let key = key.ok_or_else(|| {
        Failure::new(StatusCode::UNAUTHORIZED, "unauthorized", "send a valid API key as `Authorization: Bearer KEY`")
    })?;
    Ok(Caller { name: Some(key.name), access: key.access })
}

pub(super) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

/// A browser reaches loopback on behalf of any page. The host name stops DNS rebinding, and the origin forged requests.
fn is_local(headers: &HeaderMap) -> bool {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = text("host").unwrap_or("localhost");
    let is_loopback = host.parse::<Authority>().is_ok_and(|host| {
        host.host().eq_ignore_ascii_case("localhost")
            || host.host().trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    });
    is_loopback
        && text("origin").is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
        && text("sec-fetch-site").is_none_or(|site| ["same-origin", "none"].contains(&site))
}

pub(super) async fn read_body(body: Body, limit: usize) -> Result<Bytes, Failure> {
    let too_large = || {
        Failure::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "too_large",
            format!("the body is incomplete, or larger than {} MB", limit >> 20),
        )
    };
    let read = tokio::time::timeout(BODY_PATIENCE, axum::body::to_bytes(body, limit)).await;
    read.map_err(|_| Failure::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body took too long to arrive"))?
        .map_err(|_| too_large())
}

pub(super) fn parse(bytes: &[u8]) -> crate::Result<Value> {
    crate::files::parse::value(&crate::decode(bytes)?).map_err(|error| error.within("the body"))
}

pub(super) async fn read_json<T: serde::de::DeserializeOwned>(body: Body) -> Result<T, Failure> {
    Ok(crate::from_json(parse(&read_body(body, SMALL_BODY).await?)?)?)
}
