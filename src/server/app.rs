//! What all requests share: the indexes, the keys, the queues and the log.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::failure::Failure;
use super::keys::{Caller, KeyFile};
use super::lane::Lane;
use super::metrics::Metrics;
use super::served::{Log, Served, Shutdown};
use super::session::Session;
use crate::error::require;
use crate::{Error, Result};

pub(super) struct App {
    pub indexes: BTreeMap<String, Arc<Served>>,
    pub keys: KeyFile,
    /// Once set it stays set, so that deleting the key file opens nothing.
    pub needs_key: AtomicBool,
    pub mcp_writes: bool,
    pub reads: Lane,
    pub writes: Lane,
    /// A small file can unpack to a whole batch, so uploads take turns of their own first.
    pub uploads: Lane,
    pub metrics: Metrics,
    pub log: Log,
    shutdown: Arc<Shutdown>,
}

impl App {
    pub fn new(folders: &[PathBuf], keys: KeyFile, mcp_writes: bool, log: Log) -> Result<Self> {
        let (mut indexes, shutdown) = (BTreeMap::new(), Arc::new(Shutdown::default()));
        for folder in folders {
            let served = Served::open(folder, shutdown.clone(), log.clone())?;
            require!(!indexes.contains_key(&served.name), "two indexes are named {}", served.name);
            indexes.insert(served.name.clone(), served);
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Ok(Self {
            indexes,
            keys,
            needs_key: AtomicBool::new(false),
            mcp_writes,
            reads: Lane::new(4 * cores, 1024),
            writes: Lane::new(64, 256),
            uploads: Lane::new(2, 256),
            metrics: Metrics::default(),
            log,
            shutdown,
        })
    }

    /// An index that the caller may not use does not exist for them.
    pub fn session(&self, caller: Caller, name: &str) -> Result<Session, Failure> {
        let served = self.indexes.get(name).filter(|_| caller.access.may_use(name));
        Ok(Session { served: served.ok_or_else(|| Failure::not_found("index"))?.clone(), caller })
    }

    pub fn names_for(&self, caller: &Caller) -> Vec<String> {
        self.indexes.keys().filter(|name| caller.access.may_use(name)).cloned().collect()
    }

    /// Lets the background work commit what it has.
    pub fn close(&self) {
        self.shutdown.0.store(true, Relaxed);
        self.indexes.values().for_each(|served| served.close());
    }
}

pub(super) fn runtime() -> Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_multi_thread().enable_all().build().map_err(Error::internal)
}
