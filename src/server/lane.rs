//! Admission control, so that overload is an answer and not a queue without end.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::failure::Failure;
use crate::Error;

/// Bounds how many requests run at once, and how many may wait before the rest are turned away.
pub(super) struct Lane {
    running: Arc<Semaphore>,
    admitted: Arc<Semaphore>,
}

/// A request's place in a [`Lane`].
pub(super) struct Turn {
    _permits: [OwnedSemaphorePermit; 2],
}

impl Lane {
    pub fn new(running: usize, admitted: usize) -> Self {
        Self { running: Arc::new(Semaphore::new(running)), admitted: Arc::new(Semaphore::new(admitted.max(running))) }
    }

    /// A request of `weight` takes that many of the running places.
    pub async fn enter(&self, weight: u32) -> Result<Turn, Failure> {
        let admitted = self.admitted.clone().try_acquire_owned().map_err(|_| Failure::overloaded())?;
        Ok(Turn {
            _permits: [
                admitted,
                self.running.clone().acquire_many_owned(weight).await.map_err(|_| Failure::overloaded())?,
            ],
        })
    }
}

impl Turn {
    /// Runs blocking work off the network threads. It keeps its place even if the client hangs up.
    pub async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let holding = move || {
            let _turn = self;
            work()
        };
        tokio::task::spawn_blocking(holding).await.map_err(Error::internal)?
    }
}
