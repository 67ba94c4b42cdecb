//! The ranges of a quantity that a text speaks of: 满10年不满20年, 5～10公斤, 50万元以上.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use super::Quantity;
use crate::analysis::{Cells, Gap};

pub(crate) type Tier = (Bound<f64>, Bound<f64>);

#[derive(Clone, Copy, PartialEq)]
enum Side {
    AtLeast,
    Above,
    Below,
    AtMost,
}

/// Negated words come first, since they end in the others.
const BEFORE: [(&[&str], Side); 6] = [
    (&["不满", "未满", "不足", "不到"], Side::Below),
    (&["不超过", "未超过", "不得超过", "不高于", "不大于", "不多于", "最多"], Side::AtMost),
    (&["不少于", "不低于", "不小于", "至少"], Side::AtLeast),
    (&["超过", "大于", "高于", "多于"], Side::Above),
    (&["低于", "小于", "少于"], Side::Below),
    (&["满", "达到"], Side::AtLeast),
];
const AFTER: [(&[&str], Side); 2] =
    [(&["以上", "及以上", "含以上"], Side::AtLeast), (&["以下", "及以下", "含以下", "以内", "之内"], Side::AtMost)];
/// The two ends of a tier are at most this many cells apart: 一年以上但不满三年.
const MAX_GAP: usize = 8;

/// The tiers of one dimension, in its base unit. A plain quantity is a tier that holds only itself.
pub(crate) fn tiers(cells: Cells, dimension: &str) -> Vec<Tier> {
    let (mut found, mut previous) = (Vec::<Tier>::new(), None::<Quantity>);
    for quantity in super::all(cells) {
        let earlier = previous.replace(quantity.clone());
        if quantity.dimension() != Some(dimension) {
            continue;
        }
        let (size, start) = (quantity.size(), quantity.cells.start);
        let earlier = earlier.filter(|earlier| start - earlier.cells.end <= MAX_GAP);
        let is_range = |earlier: &&Quantity| match start - earlier.cells.end {
            0 => cells.gap(start) < Gap::Sentence && earlier.unit.is_none(),
            1 => cells.is_one_of(start - 1, "至到"),
            _ => false,
        };
        if let Some(earlier) = earlier.as_ref().filter(is_range) {
            // 5至50万元 gives its unit and its 万 once.
            let scale = if cells.is_one_of(quantity.number_end - 1, "万") && earlier.value < 1e4 { 1e4 } else { 1.0 };
            let low =
                Quantity { value: earlier.value * scale, unit: earlier.unit.or(quantity.unit), ..earlier.clone() };
            found.push((Included(low.size()), Included(size)));
            continue;
        }
        let open = found.last_mut().filter(|(_, high)| *high == Unbounded && earlier.is_some());
        match (side(cells, &quantity), open) {
            (Some(Side::Below), Some((_, high))) => *high = Excluded(size),
            (Some(Side::AtMost), Some((_, high))) => *high = Included(size),
            (Some(Side::Below), None) => found.push((Unbounded, Excluded(size))),
            (Some(Side::AtMost), None) => found.push((Unbounded, Included(size))),
            (Some(Side::Above), _) => found.push((Excluded(size), Unbounded)),
            (Some(Side::AtLeast), _) => found.push((Included(size), Unbounded)),
            (None, _) => found.push((Included(size), Included(size))),
        }
    }
    found
}

fn side(cells: Cells, quantity: &Quantity) -> Option<Side> {
    let before = BEFORE.iter().find(|(words, _)| cells.ends_with_any(quantity.cells.start, words));
    let after = || AFTER.iter().find(|(words, _)| cells.skip_any(quantity.cells.end, words).is_some());
    before.or_else(after).map(|&(_, side)| side)
}

#[cfg(test)]
mod tests {
    use std::ops::RangeBounds;

    use crate::analysis::Text;

    #[test]
    fn a_tier_holds_what_lies_between_its_ends() {
        for (text, inside, outside) in [
            ("司龄满3年不满8年", "3年", "8年"),
            ("一年以上不满三年的", "18个月", "4年"),
            ("重2～6公斤", "4000克", "7公斤"),
            ("5至50万元", "8万元", "900元"),
            ("三千元以下", "2999元", "3001元"),
            ("不超过500毫升", "0.5升", "1升"),
        ] {
            let holds = |asked: &str| {
                let asked = super::super::all(Text::new(asked).cells()).next().unwrap();
                let tiers = super::tiers(Text::new(text).cells(), asked.dimension().unwrap());
                tiers.iter().any(|tier| tier.contains(&asked.size()))
            };
            assert!(holds(inside) && !holds(outside), "{text}");
        }
    }
}
