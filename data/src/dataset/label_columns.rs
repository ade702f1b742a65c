//! Collects the columns that may be labels while a table is read.

use super::dictionary::Dictionary;
use super::roles::asked;
use super::survey::Survey;
use crate::encoder::LabelRule;
use crate::known::{KNOWN, PublicLayout};
use crate::table::Rows;
use dbso_common::settings::DataSettings;
use dbso_common::text::name_key;

/// The id of a blank cell, or of a value past the dictionary's limit.
pub(super) const NO_VALUE: u16 = u16::MAX;

/// What makes a column a candidate, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Claim {
    /// The user names it as the label.
    Asked,
    /// It was the label in training.
    Trained,
    /// It is the label of the file's public layout.
    Layout,
    /// It has the usual name with this rank.
    UsualName(usize),
    /// The user names it as the attack type.
    AskedType,
    TypeName,
    /// It is the last column or has a vague name, and stays a feature unless it is chosen.
    Possible,
}

pub(super) struct Candidate {
    pub name: String,
    pub claim: Claim,
    pub dictionary: Dictionary,
    /// For each row, its value's number.
    pub ids: Vec<u16>,
}

pub(super) struct LabelColumns<'a> {
    pub settings: &'a DataSettings,
    pub trained: Option<&'a LabelRule>,
    pub layout: Option<&'static PublicLayout>,
    pub candidates: Vec<Candidate>,
    pub rows: usize,
}

impl<'a> LabelColumns<'a> {
    pub fn new(settings: &'a DataSettings, trained: Option<&'a LabelRule>) -> Self {
        Self { settings, trained, layout: None, candidates: Vec::new(), rows: 0 }
    }

    /// Looks at a column that has not been seen before. Returns whether it is surely no feature.
    pub fn consider(
        &mut self,
        rows: &Rows,
        column: usize,
        survey: &Survey,
        layout: Option<&'static PublicLayout>,
    ) -> bool {
        self.layout = self.layout.or(layout);
        let (header, settings, usual) = (rows.header(), self.settings, &KNOWN.names);
        let name = &header.names()[column];
        let is = |other: Option<&String>| other.is_some_and(|o| name_key(o) == name_key(name));
        let has_vague_name = usual.possible_label.has(name);
        let is_last = column + 1 == header.names().len();
        let could_be_label = survey.has_few_codes() || survey.is_whole() && !has_vague_name;
        let claim = if asked(&settings.label, header, column) {
            Claim::Asked
        } else if asked(&settings.attack_type, header, column) {
            Claim::AskedType
        } else if asked(settings.ignore.iter().chain(&settings.keep), header, column) {
            return false;
        } else if is(self.trained.map(|rule| &rule.column)) {
            Claim::Trained
        } else if is(layout.and_then(|layout| layout.label.as_ref())) {
            Claim::Layout
        } else if usual.attack_type.has(name)
            || is(self.trained.and_then(|r| r.type_column.as_ref()))
            || is(layout.and_then(|layout| layout.attack_type.as_ref()))
        {
            Claim::TypeName
        } else if let Some(rank) = usual.label.position(name).filter(|_| could_be_label) {
            Claim::UsualName(rank)
        } else if survey.is_text() && (has_vague_name || is_last && survey.has_few_codes()) {
            Claim::Possible
        } else {
            return false;
        };
        let (name, ids) = (name.clone(), vec![NO_VALUE; self.rows]);
        self.candidates.push(Candidate { name, claim, dictionary: Dictionary::new(), ids });
        claim != Claim::Possible
    }

    pub fn read(&mut self, rows: &Rows) {
        self.rows += rows.len();
        for Candidate { name, dictionary, ids, .. } in &mut self.candidates {
            if let Some(column) = rows.header().find(name) {
                let cells = dictionary.read(rows, column).into_iter();
                ids.extend(cells.map(|id| if id >= 0.0 { id as u16 } else { NO_VALUE }));
            }
            ids.resize(self.rows, NO_VALUE);
        }
    }
}
