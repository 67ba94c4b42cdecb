//! Request counts and latencies in Prometheus's text format.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;

const BOUNDS: [f64; 10] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.05, 0.25, 1.0, 10.0, f64::INFINITY];

#[derive(Default)]
struct Route {
    by_status: BTreeMap<u16, u64>,
    /// How many requests took at most each bound.
    within: [u64; BOUNDS.len()],
    seconds: f64,
}

#[derive(Default)]
pub(super) struct Metrics(Mutex<BTreeMap<String, Route>>);

impl Metrics {
    /// `route` is a pattern, so callers cannot add labels.
    pub fn record(&self, route: &str, status: u16, took: Duration) {
        let (mut routes, seconds) = (self.0.lock(), took.as_secs_f64());
        let route = routes.entry(route.to_owned()).or_default();
        *route.by_status.entry(status).or_default() += 1;
        route.within.iter_mut().zip(BOUNDS).for_each(|(count, bound)| *count += u64::from(seconds <= bound));
        route.seconds += seconds;
    }

    pub fn render(&self) -> String {
        let mut counts = vec!["# TYPE laozhen_requests_total counter".to_owned()];
        let mut latencies = vec!["# TYPE laozhen_request_seconds histogram".to_owned()];
        for (name, route) in self.0.lock().iter() {
            counts.extend(route.by_status.iter().map(|(status, count)| {
                format!("laozhen_requests_total{{route={name:?},status=\"{status}\"}} {count}")
            }));
            let bucket = |(bound, count): (&f64, u64)| {
                format!(
                    "laozhen_request_seconds_bucket{{route={name:?},le=\"{}\"}} {count}",
                    bound.to_string().replace("inf", "+Inf")
                )
            };
            latencies.extend(BOUNDS.iter().zip(route.within).map(bucket));
            latencies.push(format!("laozhen_request_seconds_sum{{route={name:?}}} {}", route.seconds));
            latencies
                .push(format!("laozhen_request_seconds_count{{route={name:?}}} {}", route.within[BOUNDS.len() - 1]));
        }
        [counts, latencies].concat().join("\n") + "\n"
    }
}
