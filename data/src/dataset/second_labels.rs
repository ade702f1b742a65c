//! Finds the columns that say the label again, also where training has no attack to show it.

use super::UNLABELLED;
use super::dictionary::Dictionary;
use super::labels::Labels;
use crate::known::KNOWN;

/// Whether the column `name`, with these `cells` and for text this `dictionary`, is a label too.
///
/// A constant is not enough, since a pump that is idle in training is a signal.
pub(super) fn is_second_label(
    name: &str,
    cells: impl Iterator<Item = f32>,
    dictionary: Option<&Dictionary>,
    labels: &Labels,
) -> bool {
    if labels.copies.iter().any(|copy| copy == name) {
        return true;
    }
    let class = if labels.classes.contains(&0) { 0 } else { UNLABELLED };
    let normal = cells.zip(&labels.classes).filter(|(_, c)| **c == class).map(|(cell, _)| cell);
    let is_set =
        |cell: &f32| !cell.is_nan() && (dictionary.is_none() || *cell != Dictionary::UNSET);
    let mut normal = normal.filter(is_set).peekable();
    let first = normal.peek().copied();
    if KNOWN.names.second_label.has(name) {
        return normal.all(|cell| Some(cell) == first);
    }
    // With attacks, the check for leaks tells a copy of the label from a status that follows some.
    let Some(dictionary) = dictionary.filter(|_| labels.attack_types.is_empty()) else {
        return false;
    };
    let says_normal = |cell: f32| {
        let value = dictionary.values().get(cell as usize);
        value.is_some_and(|value| KNOWN.values.normal.has(&value.to_lowercase()))
    };
    first.is_some_and(says_normal) && normal.all(|cell| Some(cell) == first || says_normal(cell))
}
