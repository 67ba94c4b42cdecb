//! The HTTP server, with its console, Dify's retrieval API and MCP. It only translates to and from [`Index`].

mod dify;
mod failure;
mod guard;
mod keys;
mod lane;
mod mcp;
mod metrics;
mod pages;
mod routes;
mod served;
mod session;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::serve::ListenerExt;
use serde_json::{Value, json};

pub use self::keys::{Access, Key, KeyFile};
use self::lane::Lane;
pub use self::mcp::serve_stdio;
use self::metrics::Metrics;
use self::served::Served;
use crate::error::{AtPath, require};
use crate::{Error, Observer, Result};

/// How long requests under way may take to finish at shutdown.
const GRACE: Duration = Duration::from_secs(30);

/// Takes one structured log entry. Entries hold no queries, text or keys.
pub type Log = Arc<dyn Fn(Value) + Send + Sync>;

/// What to serve, and where.
pub struct Config {
    /// The index folders. Each is served under its name.
    pub indexes: Vec<PathBuf>,
    /// Any address but loopback needs API keys.
    pub address: SocketAddr,
    /// Keys are required from the moment that this file exists.
    pub keys: KeyFile,
    /// Offers MCP's write tools to callers who may write.
    pub mcp_writes: bool,
    /// Where the log goes.
    pub log: Log,
}

struct App {
    indexes: BTreeMap<String, Arc<Served>>,
    keys: KeyFile,
    /// Once set it stays set, so that deleting the key file opens nothing.
    needs_key: AtomicBool,
    mcp_writes: bool,
    reads: Lane,
    writes: Lane,
    metrics: Metrics,
    log: Log,
}

/// Tells the indexes' background work to stop.
struct Shutdown(AtomicBool);

impl Observer for Shutdown {
    fn should_stop(&self) -> bool {
        self.0.load(Relaxed)
    }
}

impl App {
    fn new(folders: &[PathBuf], keys: KeyFile, mcp_writes: bool, log: Log, shutdown: &Arc<Shutdown>) -> Result<Self> {
        let mut indexes = BTreeMap::new();
        for folder in folders {
            let served = Served::open(folder, shutdown.clone(), log.clone())?;
            require!(!indexes.contains_key(&served.name), "two indexes are named {}", served.name);
            indexes.insert(served.name.clone(), served);
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (reads, writes) = (Lane::new(4 * cores, 1024), Lane::new(64, 256));
        Ok(Self {
            indexes,
            keys,
            needs_key: AtomicBool::new(false),
            mcp_writes,
            reads,
            writes,
            metrics: Metrics::default(),
            log,
        })
    }

    /// Lets the background work commit what it has.
    fn close(&self, shutdown: &Shutdown) {
        shutdown.0.store(true, Relaxed);
        self.indexes.values().for_each(|served| served.close());
    }
}

fn runtime() -> Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_multi_thread().enable_all().build().map_err(Error::internal)
}

/// Serves until `should_stop` returns true, then finishes the requests under way.
pub fn serve(config: Config, should_stop: impl Fn() -> bool + Send + Sync + 'static) -> Result<()> {
    let Config { indexes, address, keys, mcp_writes, log } = config;
    let listed = keys.read()?;
    let is_guarded = address.ip().is_loopback() || listed.as_ref().is_some_and(|keys| !keys.is_empty());
    require!(
        is_guarded,
        "{address} can be reached from other machines, so it needs an API key; make one with `laozhen keys add NAME`"
    );
    let (shutdown, should_stop) = (Arc::new(Shutdown(AtomicBool::new(false))), Arc::new(should_stop));
    let app = Arc::new(App::new(&indexes, keys, mcp_writes, log.clone(), &shutdown)?);
    app.needs_key.store(listed.is_some(), Relaxed);
    let stopped = |delay: Duration| {
        let should_stop = should_stop.clone();
        async move {
            while !should_stop() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            tokio::time::sleep(delay).await;
        }
    };
    let runtime = runtime()?;
    let outcome = runtime.block_on(async {
        let listener = tokio::net::TcpListener::bind(address).await?;
        log(json!({"event": "listening", "url": format!("http://{}", listener.local_addr()?), "indexes": Vec::from_iter(app.indexes.keys()), "keys": listed.is_some()}));
        let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
        tokio::select! {
            served = axum::serve(listener, routes::router(app.clone())).with_graceful_shutdown(stopped(Duration::ZERO)) => served,
            () = stopped(GRACE) => Ok(()),
        }
    });
    app.close(&shutdown);
    runtime.shutdown_timeout(Duration::from_secs(1));
    outcome.at(address.to_string()).inspect(|()| log(json!({"event": "stopped"})))
}
