//! Keeps wild cells, such as a logger's -99999 for no reading, out of what a model learns.

use std::collections::BTreeMap;

use dbso_common::text::quoted;
use dbso_network::Cells;
use dbso_network::cells::BLANK;

use super::raw::Labelled;
use super::series::is_series;
use super::tails::{Allowance, Tails, Tame};
use super::{LabelledRows, UNLABELLED};
use crate::{Encoder, Values};

/// The log names this many columns, and this many values of each.
const MOST_NAMED: usize = 5;

struct WildCell {
    row: usize,
    column: usize,
    value: f32,
    nearest_tame: f32,
}

impl Labelled {
    /// Makes the wild cells of normal rows blank, and clamps those of attacks, where a blank would
    /// teach the classifier that blanks are attacks.
    pub fn tame_wild_cells(&mut self) {
        let Self { columns, cells, classes, .. } = self;
        let numbers = Vec::from_iter((0..columns.len()).filter(|&at| columns[at].values.is_none()));
        // Normal rows are judged alone, since attacks may fill the gap that shows a sentinel.
        let normal = rows_where(classes, |class| class == 0);
        let tails = Tails::of(cells, &numbers, &normal);
        // A repeated sentinel can hide that the rows are a series, so it is blank for that question.
        let mut allowance = Allowance::Repeated;
        let mut wild = find(cells, &normal, &tails, allowance);
        replace(cells, &wild, |_| BLANK);
        if !is_series(columns, cells, classes) {
            allowance = Allowance::Few;
            replace(cells, &wild, |cell| cell.value);
            wild = find(cells, &normal, &tails, allowance);
            replace(cells, &wild, |_| BLANK);
        }
        drop((tails, normal));
        let attacks = rows_where(classes, |class| class != 0);
        if !attacks.is_empty() {
            let tails = Tails::of(cells, &numbers, &rows_where(classes, |_| true));
            let in_attacks = find(cells, &attacks, &tails, allowance);
            replace(cells, &in_attacks, |cell| cell.nearest_tame);
            wild.extend(in_attacks);
        }
        log(&wild, |column| &columns[column].name);
    }
}

impl LabelledRows {
    /// Makes the wild cells of the normal rows blank, as training does. If no row has a label, all
    /// count as normal. The rows must have been read with `encoder`.
    pub fn blank_wild_cells(&mut self, encoder: &Encoder, is_series: bool) {
        let columns = encoder.table_columns();
        let is_number = |&at: &usize| matches!(columns[at].values, Values::Number(_));
        let numbers = Vec::from_iter((0..columns.len()).filter(is_number));
        let is_unlabelled = self.classes.iter().all(|&class| class == UNLABELLED);
        let normal = rows_where(&self.classes, |class| is_unlabelled || class == 0);
        let allowance = if is_series { Allowance::Repeated } else { Allowance::Few };
        let tails = Tails::of(&self.cells, &numbers, &normal);
        let wild = find(&self.cells, &normal, &tails, allowance);
        replace(&mut self.cells, &wild, |_| BLANK);
        log(&wild, |column| &columns[column].name);
    }
}

fn rows_where(classes: &[u16], is_chosen: impl Fn(u16) -> bool) -> Vec<u32> {
    (0..).zip(classes).filter(|&(_, &class)| is_chosen(class)).map(|(row, _)| row).collect()
}

fn find(cells: &Cells, rows: &[u32], tails: &[Tails], allowance: Allowance) -> Vec<WildCell> {
    let ranges: Vec<(usize, Tame)> =
        tails.iter().filter_map(|tails| Some((tails.column, tails.tame(allowance)?))).collect();
    let mut wild = Vec::new();
    for row in rows.iter().map(|&row| row as usize) {
        for &(column, ref tame) in &ranges {
            let value = cells.row(row)[column];
            if !value.is_nan() && !tame.contains(&value) {
                let nearest_tame = value.clamp(*tame.start(), *tame.end());
                wild.push(WildCell { row, column, value, nearest_tame });
            }
        }
    }
    wild
}

fn replace(cells: &mut Cells, wild: &[WildCell], with: impl Fn(&WildCell) -> f32) {
    for cell in wild {
        cells.row_mut(cell.row)[cell.column] = with(cell);
    }
}

fn log<'a>(wild: &[WildCell], name: impl Fn(usize) -> &'a str) {
    let mut by_column = BTreeMap::<usize, Vec<f32>>::new();
    for cell in wild {
        let values = by_column.entry(cell.column).or_default();
        if values.len() <= MOST_NAMED && !values.contains(&cell.value) {
            values.push(cell.value);
        }
    }
    let describe = |(&column, values): (&usize, &Vec<f32>)| {
        let spell = |value: &f32| format!("{value:?}").trim_end_matches(".0").to_owned();
        format!("{} ({})", quoted(name(column)), first_few(values.iter().map(spell)))
    };
    if !wild.is_empty() {
        tracing::warn!(
            "values far from all others are not learnt, in {}; if they stand for no reading, \
             list them in data.missing",
            first_few(by_column.iter().map(describe))
        );
    }
}

fn first_few(mut items: impl Iterator<Item = String>) -> String {
    let named = Vec::from_iter(items.by_ref().take(MOST_NAMED)).join(", ");
    if items.next().is_some() { named + " and more" } else { named }
}
