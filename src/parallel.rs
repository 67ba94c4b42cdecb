//! The library's own thread pool.
//!
//! Parallel work often runs under a lock. On rayon's global pool that can deadlock: the caller's own tasks may fill
//! the pool and wait for the lock, or the holder may pick one of them up while it waits. No task here waits for
//! such a lock.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

/// `None` if the system refused the threads.
static POOL: LazyLock<Option<ThreadPool>> =
    LazyLock::new(|| ThreadPoolBuilder::new().thread_name(|number| format!("laozhen-{number}")).build().ok());

/// Runs `work`, and the parallel iterators in it, on the library's pool.
pub(crate) fn run<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let Some(pool) = &*POOL else { return work() };
    if rayon::current_thread_index().is_none() || pool.current_thread_index().is_some() {
        return pool.install(work);
    }
    // A worker of another pool would run that pool's tasks while it waits. A plain thread only waits.
    let finished = std::thread::scope(|scope| scope.spawn(|| pool.install(work)).join());
    finished.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Work that runs on the pool while the caller goes on.
pub(crate) struct Task<T>(std::sync::mpsc::Receiver<std::thread::Result<T>>);

impl<T: Send + 'static> Task<T> {
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> Self {
        let (sender, receiver) = std::sync::mpsc::sync_channel(1);
        let job = move || _ = sender.send(std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)));
        match &*POOL {
            Some(pool) => pool.spawn(job),
            None => job(),
        }
        Self(receiver)
    }

    pub fn join(self) -> crate::Result<T> {
        self.0.recv().ok().and_then(Result::ok).ok_or_else(|| crate::Error::internal("a background task failed"))
    }
}
