//! What the values of a label column mean: normal, an attack, or no label at all.

use std::collections::BTreeSet;

use super::label_columns::{Candidate, Claim, LabelColumns, NO_VALUE};
use crate::encoder::LabelRule;
use crate::encoder::spelling::spelling;
use crate::known::{KNOWN, Patterns};
use crate::table::number::Decimal;
use dbso_common::text::{listed, name_key, quoted};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    Normal,
    Attack,
    Unlabelled,
}

/// The values that are no attacks.
#[derive(Default)]
pub(super) struct Legend {
    pub normal: Patterns,
    /// The user or the layout gave `normal`, so the usual words do not add to it.
    pub given: bool,
    /// Those beyond the usual placeholders.
    pub unlabelled: Patterns,
}

impl Legend {
    pub fn meaning(&self, value: &str) -> Meaning {
        // Beside 0 for normal, negative codes are the usual mark for rows without a label.
        let negative = self.normal.has("0") && value.parse().is_ok_and(|code: f64| code < 0.0);
        if self.unlabelled.has(value) && !self.normal.iter().any(|normal| normal == value) {
            Meaning::Unlabelled
        } else if self.normal.has(value) {
            Meaning::Normal
        } else if negative || value.is_empty() || KNOWN.values.unlabelled.has(value) {
            Meaning::Unlabelled
        } else {
            Meaning::Attack
        }
    }
}

/// A label value in lower case and without its dashes, which copies of CICIDS have garbled in
/// several ways.
fn tidied(value: &str) -> String {
    let value = value.to_lowercase();
    let is_dash =
        |word: &&str| *word == "ï¿1⁄2" || !word.contains(|c: char| c.is_alphanumeric() || c == '*');
    let words: Vec<_> = value.split_whitespace().filter(|w| !is_dash(w)).collect();
    if words.is_empty() { value.clone() } else { words.join(" ") }
}

/// The values of an option, spelled as those of a label column are.
pub(super) fn asked_values(values: &[String]) -> Patterns {
    values.iter().map(|value| tidied(&spelling(value.as_bytes(), Decimal::Plain))).collect()
}

impl Candidate {
    pub fn values(&self) -> Vec<String> {
        self.dictionary.values().iter().map(|value| tidied(value)).collect()
    }

    /// The values that some row has.
    pub fn present(&self) -> BTreeSet<String> {
        let counted = self.values().into_iter().zip(&self.dictionary.counts);
        counted.filter(|(_, count)| **count > 0).map(|(value, _)| value).collect()
    }

    /// What each row's value means.
    pub fn meanings(&self, legend: &Legend) -> impl Iterator<Item = Meaning> + use<'_> {
        let values = self.values().into_iter().chain([String::new()]);
        let table: Vec<_> = values.map(|value| legend.meaning(&value)).collect();
        self.ids.iter().map(move |&id| table[usize::from(id).min(table.len() - 1)])
    }

    /// The usual values for normal that it holds.
    fn usual_normal(&self) -> Vec<String> {
        let name = name_key(&self.name);
        // In a column such as `is_normal`, 0 means the opposite.
        let inverted = ["normal", "benign"].iter().any(|word| name.contains(word))
            && !["abnormal", "attack"].iter().any(|word| name.contains(word));
        let is_normal = |value: &String| {
            KNOWN.values.normal.has(value) || !inverted && KNOWN.values.no.has(value)
        };
        self.present().into_iter().filter(is_normal).collect()
    }

    /// What its values mean if only the usual words tell.
    pub fn usual_legend(&self) -> Legend {
        Legend { normal: self.usual_normal().into_iter().collect(), ..Legend::default() }
    }
}

impl LabelColumns<'_> {
    /// What the values of `label` mean, by the options, the training files, the layout or the
    /// usual words, in this order.
    pub fn legend(&self, label: &Candidate) -> Result<Legend, String> {
        let is_label = |name: &String| name_key(name) == name_key(&label.name);
        let trained = self.trained.filter(|rule| is_label(&rule.column));
        let layout = self.layout.filter(|layout| layout.label.as_ref().is_none_or(is_label));
        let asked_unlabelled = asked_values(&self.settings.unlabelled);
        let unlabelled = (asked_unlabelled.iter())
            .chain(trained.iter().flat_map(|rule| &rule.unlabelled))
            .chain(layout.iter().flat_map(|layout| layout.unlabelled.iter()));
        let unlabelled = unlabelled.cloned().collect();
        let asked = asked_values(&self.settings.normal);
        if !asked.is_empty() {
            self.check_asked(label, &asked)?;
            return Ok(Legend { normal: asked, given: true, unlabelled });
        }
        let mut legend = Legend { unlabelled, ..label.usual_legend() };
        let mut attacks = Patterns::default();
        if let Some(rule) = trained.filter(|_| label.claim == Claim::Trained) {
            attacks = rule.attack.clone().into();
            remember(rule, label, &mut legend)?;
        } else if let Some(layout) = layout.filter(|layout| !layout.normal.is_empty())
            && legend.normal.is_empty()
            && label.present().iter().any(|v| layout.normal.has(v) || layout.attack.has(v))
        {
            (legend.normal, legend.given) = (layout.normal.clone(), true);
            attacks = layout.attack.clone();
        }
        check_clear(label, &legend, &attacks)?;
        Ok(legend)
    }

    fn check_asked(&self, label: &Candidate, asked: &Patterns) -> Result<(), String> {
        let present = label.present();
        let blank = asked.has("") && label.ids.contains(&NO_VALUE);
        // A test file may hold attacks only, but then it does not say `normal` either.
        let attacks_only = self.trained.is_some() && label.usual_normal().is_empty();
        if present.iter().any(|value| asked.has(value)) || blank || attacks_only {
            return Ok(());
        }
        let (asked, name, values) = (listed(asked.iter()), quoted(&label.name), listed(&present));
        Err(format!("--normal gives {asked}, but the label {name} holds {values}"))
    }
}

/// Gives `legend`, which has the usual words in `label`, the normal values of training.
fn remember(rule: &LabelRule, label: &Candidate, legend: &mut Legend) -> Result<(), String> {
    let usual = &KNOWN.values;
    let remembered: Patterns = rule.normal.iter().cloned().collect();
    let is_new = |value: &&String| {
        !remembered.has(value) && !rule.attack.contains(value) && !legend.unlabelled.has(value)
    };
    let new: Vec<_> = legend.normal.iter().filter(is_new).cloned().collect();
    // Format 1 does not say whether the values were given, but unusual ones must have been.
    let is_usual = |value: &String| usual.normal.has(value) || usual.no.has(value);
    legend.given = rule.given || !rule.normal.iter().all(is_usual);
    if legend.given && !new.is_empty() {
        return Err(format!(
            "the model was trained with {} for normal, but here the label {} also holds {}, which \
             usually means normal; say which values are normal in this file with --normal",
            listed(&rule.normal),
            quoted(&label.name),
            listed(new)
        ));
    }
    legend.normal = rule.normal.iter().cloned().chain(new).collect();
    Ok(())
}

/// Asks rather than take a value for an attack that may well be none. The `attacks` are certain.
fn check_clear(label: &Candidate, legend: &Legend, attacks: &Patterns) -> Result<(), String> {
    let (present, usual, name) = (label.present(), &KNOWN.values, quoted(&label.name));
    let with = |meaning| present.iter().filter(move |value| legend.meaning(value) == meaning);
    let is_sure = |value: &String| {
        attacks.has(value) || usual.attack.has(value) || usual.attack_name.has(value)
    };
    let doubtful: Vec<_> = with(Meaning::Attack).filter(|value| !is_sure(value)).collect();
    let is_familiar =
        with(Meaning::Normal).next().is_some() || present.iter().any(|v| attacks.has(v));
    if !doubtful.is_empty() && !is_familiar {
        return Err(format!(
            "it is unclear which value of the label {name} means normal; \
             give it with --normal. The candidates are {}",
            listed(&present)
        ));
    }
    // A label that says `attack` does not name attacks, so another word means something else.
    let plain = with(Meaning::Attack).find(|value| usual.attack.has(value));
    let words: Vec<_> = doubtful.iter().filter(|value| value.parse::<f64>().is_err()).collect();
    match plain.filter(|_| !words.is_empty()) {
        None => Ok(()),
        Some(plain) => Err(format!(
            "the label {name} holds {} beside {}, so it is unclear what that means; give every \
             normal value with --normal, and those that are no label with --unlabelled",
            listed(words),
            quoted(plain)
        )),
    }
}
