//! How well each column predicts the label on its own, which shows leaks and trivial data.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Split;
use crate::encoder::{Encoder, spread};
use dbso_common::text::listed;
use dbso_network::{Cells, FieldKind};

/// Rows of each class that a column's rule is learnt on, and then scored on.
const SAMPLE: usize = 1024;
/// A number column with more values than this is cut into as many ranges.
const FEW_VALUES: usize = 64;

/// The column that alone predicts held-out labels best.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BestColumn {
    pub name: String,
    /// Its normal-or-attack accuracy on the validation rows.
    pub accuracy: f64,
}

/// Some rows of each class, normal first, and how many rows each of them stands for.
struct Sample([(Vec<u32>, f64); 2]);

impl Sample {
    fn of(rows: &[u32], classes: &[u16]) -> Self {
        let (normal, attacks): (Vec<u32>, _) =
            rows.iter().partition(|&&r| classes[r as usize] == 0);
        Self([normal, attacks].map(|all| {
            let some = spread(&all, SAMPLE);
            let weight = all.len() as f64 / some.len() as f64;
            (some, weight)
        }))
    }

    /// Each row's cell in `column`, whether it is an attack, and its weight.
    fn cells(&self, cells: &Cells, column: usize) -> impl Iterator<Item = (i32, bool, f64)> {
        self.0.iter().zip([false, true]).flat_map(move |((rows, weight), attack)| {
            rows.iter().map(move |&row| (ordered(cells, row, column), attack, *weight))
        })
    }
}

fn ordered(cells: &Cells, row: u32, column: usize) -> i32 {
    dbso_network::cells::ordered(cells.row(row as usize)[column])
}

/// The majority label for each value of a column, or for each range of values.
struct Rule {
    starts: Vec<i32>,
    /// `starts` are all the values seen, and any other is an attack.
    exact: bool,
    /// For each start, by how much attacks outweigh normal rows.
    leads: Vec<f64>,
}

impl Rule {
    fn learn(sample: &Sample, cells: &Cells, column: usize, is_category: bool) -> Self {
        let mut values: Vec<i32> = sample.cells(cells, column).map(|(value, ..)| value).collect();
        values.sort_unstable();
        let mut starts = values.clone();
        starts.dedup();
        let exact = (is_category || starts.len() <= FEW_VALUES) && 4 * starts.len() <= values.len();
        if !exact && !is_category {
            starts = (0..FEW_VALUES).map(|step| values[step * values.len() / FEW_VALUES]).collect();
            starts.dedup();
        }
        let mut rule = Self { leads: vec![0.0; starts.len()], starts, exact };
        for (value, attack, weight) in sample.cells(cells, column) {
            let range = rule.range(value);
            rule.leads[range] += if attack { weight } else { -weight };
        }
        rule
    }

    fn range(&self, value: i32) -> usize {
        self.starts.partition_point(|&start| start <= value).saturating_sub(1)
    }

    fn says_attack(&self, value: i32) -> bool {
        let range = self.range(value);
        self.exact && self.starts[range] != value || self.leads[range] > 0.0
    }
}

/// The best single column of `cells`, or the error for columns that give the label away.
pub(super) fn best_column(
    encoder: &Encoder,
    trusted: &[bool],
    cells: &Cells,
    classes: &[u16],
    split: &Split,
) -> Result<BestColumn, String> {
    let (train, validation) =
        (Sample::of(&split.train, classes), Sample::of(&split.validation, classes));
    let columns = encoder.columns();
    let learn = |column: usize| {
        let rule =
            Rule::learn(&train, cells, column, columns[column].field().kind != FieldKind::Number);
        let wrong =
            validation.cells(cells, column).filter(|&(v, attack, _)| rule.says_attack(v) != attack);
        let errors: f64 = wrong.map(|(.., weight)| weight).sum();
        (column, rule, errors)
    };
    let rules: Vec<_> = (0..columns.len()).into_par_iter().map(learn).collect();
    let accuracy = |column: usize, rule: &Rule| {
        // Gathered first, so that the cache misses overlap.
        let values: Vec<_> =
            split.validation.iter().map(|&row| ordered(cells, row, column)).collect();
        let rows = split.validation.iter().zip(values);
        let right =
            rows.filter(|&(&row, value)| rule.says_attack(value) == (classes[row as usize] > 0));
        right.count() as f64 / split.validation.len() as f64
    };
    let leaks = rules.iter().filter(|&&(column, ref rule, errors)| {
        rule.exact && errors == 0.0 && !trusted[column] && accuracy(column, rule) == 1.0
    });
    let leaks: Vec<_> = leaks.map(|&(column, ..)| &columns[column].name).collect();
    if !leaks.is_empty() {
        return Err(format!(
            "a column that alone predicts every held-out label is probably made from the label: {}. \
             Leave it out with --ignore COLUMN, use it with --attack-type COLUMN if it names the \
             attacks, or pass --keep COLUMN if it is a real signal",
            listed(leaks)
        ));
    }
    let (column, rule, _) =
        rules.iter().min_by(|a, b| a.2.total_cmp(&b.2)).expect("there are columns");
    Ok(BestColumn { name: columns[*column].name.clone(), accuracy: accuracy(*column, rule) })
}
