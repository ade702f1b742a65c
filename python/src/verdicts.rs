//! The verdicts of a detection as Arrow columns, with a line for each row of the input.

use std::sync::Arc;

use arrow_array::builder::PrimitiveBuilder;
use arrow_array::types::{Float32Type, Int32Type};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, DictionaryArray, PrimitiveArray, RecordBatch, StringArray,
};
use arrow_schema::ArrowError;
use dbso_sdae::live::{Names, Verdict, Verdicts};
use dbso_sdae::{Assessment, Model, Source};

const VERDICTS: [&str; 4] = ["normal", "attack", "error", "skipped"];

/// What is kept of one block. Rows are counted from 0.
#[derive(Default)]
pub struct Part {
    scores: Vec<(usize, f32)>,
    alerts: Vec<(usize, Assessment)>,
    errors: Vec<(usize, String)>,
    /// The derived columns of the rows with a score, row by row.
    derived: Vec<f32>,
}

impl Part {
    pub fn of(block: &Verdicts) -> Self {
        let mut part = Self {
            scores: Vec::with_capacity(block.numbers.len()),
            derived: block.derived.clone(),
            ..Self::default()
        };
        for (&number, &verdict) in block.numbers.iter().zip(&block.verdicts) {
            let row = number as usize - 1;
            match verdict {
                Verdict::Normal(score) => part.scores.push((row, score)),
                Verdict::Attack(alert) | Verdict::Muted(alert) => {
                    part.scores.push((row, alert.score));
                    part.alerts.push((row, alert));
                }
                Verdict::Error(index) => part.errors.push((row, block.error(index))),
            }
        }
        part
    }

    fn first_row(&self) -> Option<usize> {
        self.scores.first().map(|scored| scored.0).or(self.errors.first().map(|error| error.0))
    }
}

/// The columns of the command's CSV, for `rows` rows in all.
pub fn columns(
    model: &Model,
    mut parts: Vec<Part>,
    rows: usize,
    with_derived: bool,
) -> Result<RecordBatch, ArrowError> {
    parts.sort_by_key(Part::first_row);
    let scores = || parts.iter().flat_map(|part| part.scores.iter().copied());
    let alerts = || parts.iter().flat_map(|part| &part.alerts);
    let errors = || parts.iter().flat_map(|part| &part.errors);
    let coded = |names: &[&str], code: &dyn Fn(&Assessment) -> Option<usize>| {
        let codes = alerts().filter_map(|(row, alert)| Some((*row, code(alert)? as i32)));
        categories(sparse(rows, codes), names.iter().copied())
    };

    let mut verdicts = vec![3; rows];
    scores().for_each(|(row, _)| verdicts[row] = 0);
    alerts().for_each(|(row, _)| verdicts[*row] = 1);
    errors().for_each(|(row, _)| verdicts[*row] = 2);
    let sources = [Source::Classifier, Source::Guard];
    let names = Names::new(model, str::to_owned);
    let mut types: Vec<_> = names.attack_types.iter().map(String::as_str).collect();
    // A type of the training data may itself be called `unknown`, and categories must differ.
    let unknown = types.iter().position(|name| Some(name) == types.last());
    types.truncate(unknown.map_or(0, |first| (first + 1).max(types.len() - 1)));
    let mut columns = vec![
        ("verdict".to_owned(), categories(verdicts.into(), VERDICTS)),
        ("score".to_owned(), Arc::new(sparse::<Float32Type>(rows, scores()))),
        (
            "source".to_owned(),
            coded(&sources.map(Source::name), &|alert| {
                sources.iter().position(|&it| it == alert.source)
            }),
        ),
        (
            "attack_type".to_owned(),
            coded(&types, &|alert| alert.attack_type.map(usize::from).or(unknown)),
        ),
    ];
    let features: Vec<_> = names.columns.iter().map(String::as_str).collect();
    for place in 0..3 {
        let column = coded(&features, &|alert| alert.columns[place].map(|index| index as usize));
        columns.push((format!("column_{}", place + 1), column));
    }
    // Each message names its row, so no two are the same.
    let codes = errors().zip(0..).map(|((row, _), code)| (*row, code));
    let messages = errors().map(|(_, message)| message.as_str());
    columns.push(("error".to_owned(), categories(sparse(rows, codes), messages)));
    for place in (0..3).filter(|_| model.history() > 0) {
        let readings = || alerts().filter_map(|(row, alert)| Some((*row, alert.readings[place]?)));
        let read = sparse::<Float32Type>(rows, readings().map(|(row, it)| (row, it.read)));
        let expected = sparse::<Float32Type>(rows, readings().map(|(row, it)| (row, it.expected)));
        columns.push((format!("reading_{}", place + 1), Arc::new(read)));
        columns.push((format!("expected_{}", place + 1), Arc::new(expected)));
    }
    if model.encoder().keys().is_some() {
        let findings =
            alerts().filter_map(|(row, alert)| Some((*row, alert.behaviour?.to_string())));
        let mut texts = vec![None; rows];
        findings.for_each(|(row, text)| texts[row] = Some(text));
        columns.push(("behaviour".to_owned(), Arc::new(StringArray::from(texts))));
    }
    let derived = if with_derived { model.encoder().derivation().names() } else { Vec::new() };
    for (place, name) in derived.iter().enumerate() {
        let cells =
            parts.iter().flat_map(|part| part.derived.iter().skip(place).step_by(derived.len()));
        let cells = scores().zip(cells).map(|((row, _), &cell)| (row, cell));
        columns.push((name.clone(), Arc::new(sparse::<Float32Type>(rows, cells))));
    }
    RecordBatch::try_from_iter(columns)
}

/// A column with these `values` in their rows, which rise, and nulls in all others.
fn sparse<T: ArrowPrimitiveType>(
    rows: usize,
    values: impl Iterator<Item = (usize, T::Native)>,
) -> PrimitiveArray<T> {
    let mut column = PrimitiveBuilder::<T>::with_capacity(rows);
    let mut next = 0;
    for (row, value) in values {
        if row > next {
            column.append_nulls(row - next);
        }
        column.append_value(value);
        next = row + 1;
    }
    column.append_nulls(rows - next);
    column.finish()
}

fn categories<'a>(
    codes: PrimitiveArray<Int32Type>,
    names: impl IntoIterator<Item = &'a str>,
) -> ArrayRef {
    Arc::new(DictionaryArray::new(codes, Arc::new(StringArray::from_iter_values(names))))
}
