//! A few numbers for free text, such as a DNS name or a path, of which few values ever repeat.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::table::{UNSET, text_blanks};

/// Only the start of a longer text is looked at, but for its length.
const LONGEST: usize = 256;
/// The printable ASCII characters, and one symbol for all other bytes. One more starts a text.
const SYMBOLS: usize = 96;
const START: usize = SYMBOLS;
/// A character is odd if fewer texts of training had it than this.
const LEAST_TEXTS: u32 = 2;

/// How often each symbol follows each other in the distinct normal values of one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TextModel {
    pub column: String,
    /// Each bigram's number and count.
    bigrams: Vec<(usize, u32)>,
    /// For each symbol, the texts that have it.
    texts: Vec<u32>,
}

/// A text as far as it is looked at, and its whole length. A blank is empty.
pub(crate) fn text_of(cell: &[u8]) -> (&[u8], usize) {
    let text = cell.trim_ascii();
    let is_blank = text_blanks().chain([UNSET]).any(|it| text.eq_ignore_ascii_case(it.as_bytes()));
    if is_blank { (&[], 0) } else { (&text[..text.len().min(LONGEST)], text.len()) }
}

/// Digits are all alike, or each new number would be rare.
fn symbol(byte: u8) -> usize {
    let byte = if byte.is_ascii_digit() { b'0' } else { byte };
    usize::from(byte.wrapping_sub(b' ')).min(SYMBOLS - 1)
}

fn bigrams(text: &[u8]) -> impl Iterator<Item = usize> {
    let symbols = || text.iter().map(|&byte| symbol(byte));
    [START]
        .into_iter()
        .chain(symbols())
        .zip(symbols())
        .map(|(before, next)| before * SYMBOLS + next)
}

impl TextModel {
    pub const FEATURES: [&str; 5] =
        ["length", "longest_word", "entropy", "rarity", "odd_characters"];

    pub fn fit<'a>(column: &str, distinct: impl Iterator<Item = &'a [u8]>) -> Self {
        let (mut counts, mut texts) = (BTreeMap::new(), vec![0; SYMBOLS]);
        for text in distinct {
            bigrams(text).for_each(|bigram| *counts.entry(bigram).or_default() += 1);
            let has = text.iter().fold(0_u128, |has, &byte| has | 1 << symbol(byte));
            texts
                .iter_mut()
                .enumerate()
                .for_each(|(at, count)| *count += u32::from(has >> at & 1 == 1));
        }
        Self { column: column.to_owned(), bigrams: counts.into_iter().collect(), texts }
    }

    pub fn scorer(&self) -> TextScorer {
        let mut counts = vec![0.0; (SYMBOLS + 1) * SYMBOLS];
        for &(bigram, count) in &self.bigrams {
            counts.get_mut(bigram).into_iter().for_each(|slot| *slot = count as f32);
        }
        let surprisals = counts.chunks(SYMBOLS).flat_map(|counts| {
            // Laplace's rule, with a tenth of a count for each symbol.
            let total = counts.iter().sum::<f32>() + 0.1 * SYMBOLS as f32;
            counts.iter().map(move |count| libm::log2f(total / (count + 0.1)))
        });
        let is_odd = |symbol| self.texts.get(symbol).is_none_or(|&texts| texts < LEAST_TEXTS);
        TextScorer {
            surprisals: surprisals.collect(),
            is_odd: (0..SYMBOLS).map(is_odd).collect(),
            logarithms: (0..=LONGEST).map(|count| libm::log2f(count.max(1) as f32)).collect(),
        }
    }
}

/// A [`TextModel`] at work.
#[derive(Clone, Debug)]
pub(crate) struct TextScorer {
    surprisals: Vec<f32>,
    is_odd: Vec<bool>,
    logarithms: Vec<f32>,
}

impl TextScorer {
    /// The length and the longest run of letters and digits; the entropy of its own bytes and its mean
    /// surprisal under the model, both in bits for a character; and the number of odd characters.
    pub fn features(&self, (text, length): (&[u8], usize)) -> [f32; TextModel::FEATURES.len()] {
        let mut counts = [0_u16; 256];
        text.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
        let own = |&byte: &u8| {
            self.logarithms[text.len()] - self.logarithms[usize::from(counts[usize::from(byte)])]
        };
        let mean = |sum: f32| sum / text.len().max(1) as f32 + 0.0;
        [
            length as f32,
            text.split(|byte| !byte.is_ascii_alphanumeric()).map(<[u8]>::len).max().unwrap_or(0)
                as f32,
            mean(text.iter().map(own).sum()),
            mean(bigrams(text).map(|bigram| self.surprisals[bigram]).sum()),
            text.iter().filter(|&&byte| self.is_odd[symbol(byte)]).count() as f32,
        ]
    }
}
