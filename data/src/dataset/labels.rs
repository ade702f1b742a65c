//! Decides which column is the label, which of its values are normal, and each attack's type.

use std::collections::BTreeSet;

use super::label_columns::{Candidate, Claim, LabelColumns, NO_VALUE};
use super::{UNLABELLED, UNTYPED};
use crate::encoder::LabelRule;
use crate::encoder::vocabulary::spelling;
use crate::known::KNOWN;
use crate::table::number::Decimal;
use dbso_common::text::{listed, name_key, quoted};

/// Different values that a label or attack type may have.
const MOST_LABEL_VALUES: usize = 1000;

pub(super) struct Labels {
    pub classes: Vec<u16>,
    pub attack_types: Vec<String>,
    pub rule: Option<LabelRule>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Meaning {
    Normal,
    Attack,
    Unlabelled,
}

/// A label value without its dashes, which copies of CICIDS have garbled in several ways.
fn tidied(value: &str) -> String {
    let is_dash = |word: &&str| *word == "ï¿1⁄2" || !word.contains(char::is_alphanumeric);
    let words: Vec<_> = value.split_whitespace().filter(|w| !is_dash(w)).collect();
    if words.is_empty() { value.to_owned() } else { words.join(" ") }
}

impl Candidate {
    fn values(&self) -> Vec<String> {
        self.dictionary.values().iter().map(|value| tidied(value)).collect()
    }

    /// The values that some row has.
    fn present(&self) -> BTreeSet<String> {
        let counted = self.values().into_iter().zip(&self.dictionary.counts);
        counted.filter(|(_, count)| **count > 0).map(|(value, _)| value).collect()
    }

    fn check_size(&self) -> Result<(), String> {
        if self.dictionary.values().len() <= MOST_LABEL_VALUES {
            return Ok(());
        }
        let name = quoted(&self.name);
        Err(format!("column {name} has more than {MOST_LABEL_VALUES} values, too many for a label"))
    }

    /// What each row's value means, if `normal` are the values for normal.
    fn meanings(&self, normal: &[String]) -> impl Iterator<Item = Meaning> {
        let zero_is_normal = normal.iter().any(|value| value == "0");
        let meaning = |value: String| {
            // Beside 0 for normal, negative codes are the usual mark for rows without a label.
            let negative = zero_is_normal && value.parse().is_ok_and(|code: f64| code < 0.0);
            match () {
                () if normal.contains(&value) => Meaning::Normal,
                () if negative || KNOWN.values.unlabelled.contains(&value) => Meaning::Unlabelled,
                () => Meaning::Attack,
            }
        };
        let mut table: Vec<_> = self.values().into_iter().map(meaning).collect();
        let blank =
            if normal.contains(&String::new()) { Meaning::Normal } else { Meaning::Unlabelled };
        table.push(blank);
        self.ids.iter().map(move |&id| table[usize::from(id).min(table.len() - 1)])
    }

    /// The usual values for normal that it holds.
    fn usual_normal(&self) -> Vec<String> {
        let name = name_key(&self.name);
        // In a column such as `is_normal`, 0 means the opposite.
        let inverted = ["normal", "benign"].iter().any(|word| name.contains(word))
            && !["abnormal", "attack"].iter().any(|word| name.contains(word));
        let is_normal = |value: &String| {
            KNOWN.values.normal.contains(value) || !inverted && KNOWN.values.no.contains(value)
        };
        self.present().into_iter().filter(is_normal).collect()
    }

    /// For each value's number, the attack type that it names, and last the type for a blank.
    fn type_names(&self) -> Vec<String> {
        let usual = &KNOWN.values;
        let coded =
            self.present().iter().any(|value| value.parse().is_ok_and(|code: u32| code > 1));
        let name = |value: String| {
            let vague = usual.attack.contains(&value) && !(coded && value == "1");
            let none = [&usual.unlabelled, &usual.normal].iter().any(|set| set.contains(&value));
            if vague || none { UNTYPED.to_owned() } else { value }
        };
        self.values().into_iter().map(name).chain([UNTYPED.to_owned()]).collect()
    }

    /// The attack types that it gives the rows that are attacks, and each value's class.
    fn types(&self, meanings: &[Meaning]) -> (Vec<String>, Vec<u16>) {
        let names = self.type_names();
        let mut used = vec![false; names.len()];
        for (&id, _) in self.ids.iter().zip(meanings).filter(|(_, m)| **m == Meaning::Attack) {
            used[usize::from(id).min(names.len() - 1)] = true;
        }
        let types: BTreeSet<_> =
            names.iter().zip(used).filter(|n| n.1).map(|n| n.0.clone()).collect();
        let types = Vec::from_iter(types);
        let class = |name| types.binary_search(name).map_or(UNLABELLED, |index| index as u16 + 1);
        let classes = names.iter().map(class).collect();
        (types, classes)
    }
}

impl LabelColumns<'_> {
    /// The labels of all rows. `columns` are the table's, for messages.
    pub fn resolve(mut self, columns: &[String]) -> Result<Labels, String> {
        self.candidates.sort_by_key(|candidate| candidate.claim);
        let settings = self.settings;
        let has = |claim| self.candidates.iter().any(|candidate| candidate.claim == claim);
        for (option, name, claim) in [
            ("--label", &settings.label, Claim::Asked),
            ("--attack-type", &settings.attack_type, Claim::AskedType),
        ] {
            let same = claim == Claim::AskedType && settings.attack_type == settings.label;
            if let Some(name) = name.as_ref().filter(|_| !has(claim) && !same) {
                return Err(no_such_column(option, name, columns));
            }
        }
        let unlabelled = if settings.assume_normal { 0 } else { UNLABELLED };
        let Some(label) = self.label()? else {
            let classes = vec![unlabelled; self.rows];
            return Ok(Labels { classes, attack_types: Vec::new(), rule: None });
        };
        label.check_size()?;
        let normal = self.normal_values(label)?;
        let meanings: Vec<_> = label.meanings(&normal).collect();
        self.check_agreement(label, &meanings)?;
        let typed = self.type_column(label, &meanings);
        typed.check_size()?;
        let (attack_types, type_classes) = typed.types(&meanings);
        let classes = meanings.iter().zip(&typed.ids).map(|(meaning, &id)| match meaning {
            Meaning::Normal => 0,
            Meaning::Attack => type_classes[usize::from(id).min(type_classes.len() - 1)],
            Meaning::Unlabelled => unlabelled,
        });
        let is_attack = |v: &String| !normal.contains(v) && !KNOWN.values.unlabelled.contains(v);
        let rule = LabelRule {
            column: label.name.clone(),
            type_column: (typed.name != label.name).then(|| typed.name.clone()),
            attack: label.present().into_iter().filter(is_attack).collect(),
            normal,
        };
        Ok(Labels { classes: classes.collect(), attack_types, rule: Some(rule) })
    }

    fn label(&self) -> Result<Option<&Candidate>, String> {
        let first = self.candidates.first();
        if first.is_none_or(|first| first.claim != Claim::Possible) {
            return Ok(first);
        }
        let asked = self.asked_normal();
        let words = if asked.is_empty() { &KNOWN.values.normal } else { &asked };
        let says_normal = |c: &&Candidate| c.present().iter().any(|value| words.contains(value));
        match self.candidates.iter().filter(says_normal).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            // A plant's status column may well say `normal`, and the user says there is no label.
            _ if self.settings.assume_normal => Ok(None),
            [only] => Ok(Some(only)),
            ref several => Err(unclear_label(several.iter().map(|candidate| &candidate.name))),
        }
    }

    fn asked_normal(&self) -> Vec<String> {
        let spelled = |value: &String| tidied(&spelling(value.as_bytes(), Decimal::Plain));
        self.settings.normal.iter().map(spelled).collect()
    }

    fn normal_values(&self, label: &Candidate) -> Result<Vec<String>, String> {
        let (present, usual) = (label.present(), &KNOWN.values);
        let has_any = |values: &[String]| values.iter().any(|value| present.contains(value));
        let (name, values) = (quoted(&label.name), listed(&present));
        let asked = self.asked_normal();
        if !asked.is_empty() {
            let blank = asked.contains(&String::new()) && label.ids.contains(&NO_VALUE);
            // A test file may hold attacks only, but then it does not say `normal` either.
            let attacks_only = self.trained.is_some() && label.usual_normal().is_empty();
            if has_any(&asked) || blank || attacks_only {
                return Ok(asked);
            }
            let asked = listed(&asked);
            return Err(format!("--normal gives {asked}, but the label {name} holds {values}"));
        }
        if let Some(rule) = self.trained.filter(|_| label.claim == Claim::Trained) {
            let mut normal = rule.normal.clone();
            normal.extend(label.usual_normal().into_iter().filter(|v| !rule.attack.contains(v)));
            if has_any(&normal) || has_any(&rule.attack) {
                return Ok(normal);
            }
        }
        let normal = label.usual_normal();
        let is_plain =
            |value: &String| usual.attack.contains(value) || usual.unlabelled.contains(value);
        if !normal.is_empty() || present.iter().all(is_plain) {
            return Ok(normal);
        }
        Err(format!(
            "it is unclear which value of the label {name} means normal; \
             give it with --normal. The candidates are {values}"
        ))
    }

    /// Two columns with usual label names must say the same, unless something else chose one.
    fn check_agreement(&self, label: &Candidate, meanings: &[Meaning]) -> Result<(), String> {
        let by_name = |candidate: &&Candidate| matches!(candidate.claim, Claim::UsualName(_));
        for other in self.candidates[1..].iter().filter(|other| by_name(other) && by_name(&label)) {
            let normal = other.usual_normal();
            let differs = |(theirs, ours): (Meaning, &Meaning)| {
                theirs != *ours && theirs != Meaning::Unlabelled
            };
            if other.meanings(&normal).zip(meanings).any(differs) {
                return Err(unclear_label([&label.name, &other.name]));
            }
        }
        Ok(())
    }

    /// The column that the user names, or else the label column that tells most types apart.
    fn type_column<'c>(&'c self, label: &'c Candidate, meanings: &[Meaning]) -> &'c Candidate {
        let asked = self.candidates.iter().find(|candidate| candidate.claim == Claim::AskedType);
        let rivals = self.candidates.iter().filter(|other| {
            other.name != label.name && other.claim != Claim::Possible && other.check_size().is_ok()
        });
        let named = |candidate: &&Candidate| {
            candidate.types(meanings).0.iter().filter(|name| *name != UNTYPED).count()
        };
        let rival = rivals.max_by_key(named).filter(|rival| named(rival) > named(&label));
        asked.or(rival).unwrap_or(label)
    }
}

fn unclear_label<'a>(candidates: impl IntoIterator<Item = &'a String>) -> String {
    let candidates = listed(candidates);
    format!(
        "it is unclear which column is the label; give it with --label. The candidates are {candidates}"
    )
}

pub(super) fn no_such_column(option: &str, name: &str, columns: &[String]) -> String {
    let name = quoted(name);
    format!("{option} names {name}, but there is no such column among {}", listed(columns))
}
