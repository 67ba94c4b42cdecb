//! Accepts connections, and closes those that stay silent.

use std::future::Future;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use super::body::SILENCE_TIMEOUT;

/// How long requests under way may take to finish at shutdown.
const GRACE: Duration = Duration::from_secs(30);
const MOST_CONNECTIONS: usize = 4096;
/// What hyper may buffer for a connection, and so the longest head of a request.
const BUFFER_BYTES: usize = 64 << 10;

/// Serves until `stop` completes, then lets the requests under way finish.
pub(super) async fn serve(listener: TcpListener, router: Router, stop: impl Future<Output = ()>) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(SILENCE_TIMEOUT).max_buf_size(BUFFER_BYTES);
    let (places, connections) = (Arc::new(Semaphore::new(connection_limit())), GracefulShutdown::new());
    let times_full = Arc::new(AtomicUsize::new(0));
    let accept_all = async {
        while let Ok(place) = Arc::clone(&places).acquire_owned().await {
            // An error here, such as a full table of files, passes once some connection has closed.
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            configure(&stream);
            let (http, router, watcher) = (http.clone(), router.clone(), connections.watcher());
            let (counter, before) =
                (Arc::clone(&times_full), times_full.fetch_add(usize::from(places.available_permits() == 0), Relaxed));
            tokio::spawn(async move {
                if speaks(&stream, || counter.load(Relaxed) != before).await {
                    let _ = watcher
                        .watch(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)))
                        .await;
                }
                drop(place);
            });
        }
    };
    tokio::select! {
        () = accept_all => {}
        () = stop => {}
    }
    drop(listener);
    // Sends the silent connections away too.
    times_full.fetch_add(1, Relaxed);
    let _ = tokio::time::timeout(GRACE, connections.shutdown()).await;
}

/// Waits for a connection's first byte, but only briefly once its place is wanted.
async fn speaks(stream: &TcpStream, is_place_wanted: impl Fn() -> bool) -> bool {
    const STEP: Duration = Duration::from_millis(500);
    for _ in 0..SILENCE_TIMEOUT.as_millis() / STEP.as_millis() {
        match tokio::time::timeout(STEP, stream.peek(&mut [0])).await {
            Err(_) if !is_place_wanted() => {}
            outcome => return outcome.is_ok(),
        }
    }
    false
}

/// Leaves the indexes their files, and each connection one for its body.
fn connection_limit() -> usize {
    #[cfg(unix)]
    if let Some(files) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
        const FOR_INDEXES: u64 = 48;
        return (files.saturating_sub(FOR_INDEXES) / 2).clamp(4, MOST_CONNECTIONS as u64) as usize;
    }
    MOST_CONNECTIONS
}

/// Neither option is worth refusing a connection for.
fn configure(stream: &TcpStream) {
    let _ = stream.set_nodelay(true);
    // Drops a client that has stopped reading its response.
    #[cfg(target_os = "linux")]
    let _ = rustix::net::sockopt::set_tcp_user_timeout(stream, SILENCE_TIMEOUT.as_millis() as u32);
}
