//! Gathers what derived columns are made of while the training files are read, and then fits them.

use std::sync::Arc;

use dbso_common::Settings;
use dbso_common::text::{listed, quoted};
use dbso_network::Cells;
use dbso_network::cells::BLANK;
use foldhash::HashMap;

use super::dictionary::Dictionary;
use super::finding_keys::{Found, has_no_keys};
use super::{LabelledRows, UNLABELLED};
use crate::derive::{Behaviour, Derivation, Flow, TextModel, port_numbers, text_of};
use crate::table::Rows;
use crate::time::Moment;
use crate::{DataError, Encoder};

/// The values of a column of free text.
pub(super) struct Texts {
    pub column: String,
    /// The number of each distinct text, which comes with its whole length. The empty one has 0.
    numbers: HashMap<(Box<[u8]>, usize), u32>,
    of_row: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Ingredients {
    pub found: Found,
    /// Each row's cell in the columns for the time and for a lone key.
    pub times: Vec<Moment>,
    pub lone_key: Option<(Dictionary, Vec<f32>)>,
    /// The user has named the keys or the time.
    are_keys_given: bool,
    flows: Vec<Flow>,
    pub texts: Vec<Texts>,
    /// The destination port, if it is a feature, and its number in each row.
    pub port: Option<(String, Vec<f32>)>,
    rows: usize,
    /// The rows whose time or host cannot be read, and why the first cannot.
    unreadable: Option<(usize, String)>,
}

impl Ingredients {
    /// `None` for a model without a guard, which the paper's recipe is.
    pub fn wanted_by(settings: &Settings) -> Result<Option<Self>, DataError> {
        let are_keys_given = settings.data.time.is_some() || !settings.data.key.is_empty();
        if !settings.training.guard && are_keys_given && !has_no_keys(&settings.data) {
            return Err(DataError(
                "only the guard follows hosts, so --time and --key need training.guard".into(),
            ));
        }
        Ok(settings.training.guard.then(|| Self { are_keys_given, ..Self::default() }))
    }

    pub fn add_text(&mut self, column: &str) {
        let numbers = HashMap::from_iter([(Default::default(), 0)]);
        self.texts.push(Texts { column: column.to_owned(), numbers, of_row: vec![0; self.rows] });
    }

    pub fn read(&mut self, rows: &Rows) -> Result<(), String> {
        self.rows += rows.len();
        for Texts { column, numbers, of_row } in &mut self.texts {
            if let Some(column) = rows.header().find(column) {
                of_row.extend(rows.map_cells(column, |cell| {
                    let ((text, length), next) = (text_of(cell), numbers.len() as u32);
                    *numbers.entry((text.into(), length)).or_insert(next)
                }));
            }
            of_row.resize(self.rows, 0);
        }
        if let Some((name, numbers)) = &mut self.port {
            numbers.resize(self.rows - rows.len(), BLANK);
            numbers.extend(port_numbers(rows, name));
        }
        let Found { time, keys, lone_key } = &self.found;
        self.times.extend(time.iter().flat_map(|time| time.moments(rows)));
        if let Some(name) = lone_key {
            let (names, cells) =
                self.lone_key.get_or_insert_with(|| (Dictionary::keeping_case(), Vec::new()));
            cells.extend(
                rows.header().find(name).into_iter().flat_map(|column| names.read(rows, column)),
            );
            cells.resize(self.rows, Dictionary::UNSET);
        }
        let Some(keys) = keys else { return Ok(()) };
        let lacking =
            Vec::from_iter(keys.columns().filter(|it| rows.header().require("", it).is_err()));
        if !lacking.is_empty() {
            let lacking = listed(lacking);
            return Err(format!(
                "the rows before these also had {lacking}; to do without, use --key none"
            ));
        }
        let (flows, bad_rows) = keys.read(rows);
        self.flows.extend(flows);
        if let Some(first) = bad_rows.first() {
            self.unreadable.get_or_insert_with(|| (0, rows.error(first).to_string())).0 +=
                bad_rows.len();
        }
        Ok(())
    }

    /// The derivation for rows of these `classes`, and its columns for those that have a label.
    pub fn fit(self, classes: &[u16]) -> Result<(Derivation, Cells), String> {
        let Self { found: Found { mut keys, .. }, flows, mut texts, port, .. } = self;
        if let Some((count, first)) = self.unreadable.filter(|_| keys.is_some()) {
            tracing::warn!(
                "{count} rows have no time or host that can be read; the first is {first}"
            );
        }
        if let Some(keys) = keys.take_if(|_| !Flow::are_in_order(&flows)) {
            let cause = format!("the rows are not in the order of {}", quoted(&keys.time.name));
            if self.are_keys_given {
                return Err(format!("{cause}; sort them by it, or use --key none"));
            }
            tracing::warn!("{cause}, so hosts are not followed over time; sort them to get that");
        }
        let has_attacks = classes.iter().any(|&class| class != 0 && class != UNLABELLED);
        let mut behaviour = keys.map(|keys| Behaviour::new(keys, has_attacks, &flows));
        texts.sort_by(|a, b| a.column.cmp(&b.column));
        let size = TextModel::FEATURES.len();
        // Classifiers learn which ports are attacked, so only a lone guard needs more.
        let port =
            port.filter(|(_, numbers)| !has_attacks && numbers.iter().any(|it| !it.is_nan()));
        let width = texts.len() * size
            + usize::from(port.is_some())
            + behaviour.as_ref().map_or(0, Behaviour::width);
        if width == 0 {
            return Ok(Default::default());
        }

        let labelled = Vec::from_iter((0..classes.len()).filter(|&row| classes[row] != UNLABELLED));
        let mut cells = Cells::new(width, vec![0.0; width * labelled.len()]);
        let fit = |(index, texts): (usize, &Texts)| {
            let (model, features) = texts.fit(classes);
            for (place, &row) in labelled.iter().enumerate() {
                let features = &features[texts.of_row[row] as usize];
                cells.row_mut(place)[index * size..][..size].copy_from_slice(features);
            }
            model
        };
        let texts: Vec<_> = texts.iter().enumerate().map(fit).collect();
        let port = port.map(|(name, numbers)| {
            let rows = labelled.iter().enumerate();
            rows.for_each(|(place, &row)| cells.row_mut(place)[texts.len() * size] = numbers[row]);
            name
        });
        if let Some(behaviour) = &mut behaviour {
            behaviour.learn(
                &flows,
                |row| classes[row] == 0,
                |row| classes[row] != UNLABELLED,
                &mut cells,
            );
        }
        Ok((
            Derivation { texts, port, trends: Vec::new(), behaviour: behaviour.map(Arc::new) },
            cells,
        ))
    }
}

impl Texts {
    /// The model of the normal rows, and the features of each distinct text.
    fn fit(&self, classes: &[u16]) -> (TextModel, Vec<[f32; TextModel::FEATURES.len()]>) {
        let mut is_normal = vec![false; self.numbers.len()];
        for (&number, &class) in self.of_row.iter().zip(classes) {
            is_normal[number as usize] |= class == 0;
        }
        let normal = self.numbers.iter().filter(|&(_, &number)| is_normal[number as usize]);
        let model = TextModel::fit(&self.column, normal.map(|((text, _), _)| &text[..]));
        let (scorer, mut features) = (model.scorer(), vec![Default::default(); is_normal.len()]);
        for ((text, length), &number) in &self.numbers {
            features[number as usize] = scorer.features((text, *length));
        }
        (model, features)
    }
}

impl Encoder {
    /// Adds the pairs and the behaviour of those `rows` that are `normal` to the baseline, if it has one.
    pub fn learn_behaviour(&mut self, rows: &mut LabelledRows, normal: &[u32]) {
        if let Some(behaviour) = &mut self.conventions.derivation.behaviour {
            let is_normal = |row: usize| normal.binary_search(&(row as u32)).is_ok();
            Arc::make_mut(behaviour).learn(&rows.flows, is_normal, |_| true, &mut rows.cells);
        }
    }
}
