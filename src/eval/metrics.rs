//! Ranking measures, and bootstrap intervals for their means.

use std::collections::HashMap;

use serde::Serialize;

const RESAMPLES: usize = 1000;

/// A mean with its 95% bootstrap interval.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Estimate {
    /// Seeded, so that a rerun prints the same interval.
    pub(super) fn of(values: &[f64]) -> Self {
        if values.is_empty() {
            return Self::default();
        }
        let (mut random, count) = (fastrand::Rng::with_seed(0), values.len());
        let mut means: Vec<f64> = (0..RESAMPLES)
            .map(|_| (0..count).map(|_| values[random.usize(..count)]).sum::<f64>() / count as f64)
            .collect();
        Self {
            mean: values.iter().sum::<f64>() / count as f64,
            low: quantile(&mut means, 0.025),
            high: quantile(&mut means, 0.975),
        }
    }
}

pub(super) fn quantile(values: &mut [f64], share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get((values.len() as f64 * share) as usize).copied().unwrap_or_default()
}

/// The measures of a ranking, over its first ten hits.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Measures<T = Estimate> {
    /// nDCG@10, with linear gains.
    pub ndcg10: T,
    /// Whether the first hit is relevant.
    pub hit1: T,
    /// Whether one of the first five is.
    pub hit5: T,
    /// The reciprocal rank of the first relevant hit.
    pub mrr: T,
    /// The share of the relevant documents among the first five.
    pub recall5: T,
}

impl Measures<f64> {
    pub(super) fn of_ranking(ids: &[&str], relevant: &HashMap<String, u32>) -> Self {
        let dcg = |grades: &[u32]| {
            grades.iter().zip(2..12).map(|(&grade, rank)| f64::from(grade) / f64::from(rank).log2()).sum::<f64>()
        };
        let grades: Vec<u32> = ids.iter().map(|&id| relevant.get(id).copied().unwrap_or(0)).collect();
        let mut ideal: Vec<u32> = relevant.values().copied().collect();
        ideal.sort_unstable_by(|a, b| b.cmp(a));
        let first = grades.iter().position(|&grade| grade > 0);
        Self {
            ndcg10: dcg(&grades) / dcg(&ideal),
            hit1: f64::from(first == Some(0)),
            hit5: f64::from(first.is_some_and(|rank| rank < 5)),
            mrr: first.map_or(0.0, |rank| 1.0 / (rank + 1) as f64),
            recall5: grades.iter().take(5).filter(|&&grade| grade > 0).count() as f64 / relevant.len() as f64,
        }
    }

    pub(super) fn minus(self, other: Self) -> Self {
        Self {
            ndcg10: self.ndcg10 - other.ndcg10,
            hit1: self.hit1 - other.hit1,
            hit5: self.hit5 - other.hit5,
            mrr: self.mrr - other.mrr,
            recall5: self.recall5 - other.recall5,
        }
    }
}

impl Measures {
    pub(super) fn mean(each: &[Measures<f64>]) -> Self {
        let of = |measure: fn(&Measures<f64>) -> f64| Estimate::of(&each.iter().map(measure).collect::<Vec<_>>());
        Self {
            ndcg10: of(|m| m.ndcg10),
            hit1: of(|m| m.hit1),
            hit5: of(|m| m.hit5),
            mrr: of(|m| m.mrr),
            recall5: of(|m| m.recall5),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn measures_match_a_worked_example() {
        let relevant = HashMap::from([("a".into(), 2), ("b".into(), 1)]);
        let measures = Measures::of_ranking(&["x", "b", "y", "z", "w", "a"], &relevant);
        let ndcg = (1.0 / 3f64.log2() + 2.0 / 7f64.log2()) / (2.0 + 1.0 / 3f64.log2());
        assert!((measures.ndcg10 - ndcg).abs() < 1e-12);
        assert_eq!([measures.hit1, measures.hit5, measures.mrr, measures.recall5], [0.0, 1.0, 0.5, 0.5]);
    }
}
