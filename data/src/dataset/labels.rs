//! Decides which column is the label, and each attack's type.

use std::collections::BTreeSet;

use super::label_columns::{Candidate, Claim, LabelColumns};
use super::label_values::{Meaning, asked_values};
use super::{UNLABELLED, UNTYPED};
use crate::encoder::LabelRule;
use crate::known::KNOWN;
use crate::table::no_such_column;
use dbso_common::text::{listed, quoted};

/// Different values that a label may have, all of which its dictionary tells apart.
const MOST_LABEL_VALUES: usize = 16_000;
/// A label with more values than this gives attacks no types.
const MOST_ATTACK_TYPES: usize = 1000;

pub(super) struct Labels {
    pub classes: Vec<u16>,
    pub attack_types: Vec<String>,
    pub rule: Option<LabelRule>,
    /// Columns such as `type` that agree with the label on every row.
    pub copies: Vec<String>,
}

impl Candidate {
    fn check_size(&self, most: usize) -> Result<(), String> {
        if self.dictionary.values().len() <= most {
            return Ok(());
        }
        let name = quoted(&self.name);
        Err(format!("column {name} has more than {most} values, too many for a label"))
    }

    /// Whether it has a word for normal on the normal rows and on no attack.
    fn agrees(&self, meanings: &[Meaning]) -> bool {
        let mut pairs = self.meanings(&self.usual_legend()).zip(meanings);
        meanings.contains(&Meaning::Normal)
            && pairs.all(|(theirs, &ours)| {
                ours == Meaning::Unlabelled
                    || (theirs == Meaning::Normal) == (ours == Meaning::Normal)
            })
    }

    /// For each value's number, the attack type that it names, and last the type for a blank.
    fn type_names(&self) -> Vec<String> {
        let usual = &KNOWN.values;
        let coded =
            self.present().iter().any(|value| value.parse().is_ok_and(|code: u32| code > 1));
        let too_many = self.check_size(MOST_ATTACK_TYPES).is_err();
        let name = |value: String| {
            let vague = usual.attack.has(&value) && !(coded && value == "1");
            // A label with -1 and 1 is a flag too.
            let none = usual.unlabelled.has(&value) || usual.normal.has(&value) || value == "-1";
            if vague || none || too_many { UNTYPED.to_owned() } else { value }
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
            return Ok(Labels {
                classes,
                attack_types: Vec::new(),
                rule: None,
                copies: Vec::new(),
            });
        };
        label.check_size(MOST_LABEL_VALUES)?;
        let legend = self.legend(label)?;
        let meanings: Vec<_> = label.meanings(&legend).collect();
        self.check_agreement(label, &meanings)?;
        let is_copy = |other: &&Candidate| {
            other.claim == Claim::Possible && other.name != label.name && other.agrees(&meanings)
        };
        let copies: Vec<_> =
            self.candidates.iter().filter(is_copy).map(|copy| copy.name.clone()).collect();
        let typed = self.type_column(label, &meanings, &copies);
        if typed.claim == Claim::AskedType {
            typed.check_size(MOST_ATTACK_TYPES)?;
        }
        let (attack_types, type_classes) = typed.types(&meanings);
        let classes = meanings.iter().zip(&typed.ids).map(|(meaning, &id)| match meaning {
            Meaning::Normal => 0,
            Meaning::Attack => type_classes[usize::from(id).min(type_classes.len() - 1)],
            Meaning::Unlabelled => unlabelled,
        });
        let is_attack = |value: &String| legend.meaning(value) == Meaning::Attack;
        let rule = LabelRule {
            column: label.name.clone(),
            type_column: (typed.name != label.name).then(|| typed.name.clone()),
            attack: label.present().into_iter().filter(is_attack).take(MOST_ATTACK_TYPES).collect(),
            normal: legend.normal.iter().cloned().collect(),
            given: legend.given,
            unlabelled: legend.unlabelled.iter().cloned().collect(),
        };
        Ok(Labels { classes: classes.collect(), attack_types, rule: Some(rule), copies })
    }

    fn label(&self) -> Result<Option<&Candidate>, String> {
        let first = self.candidates.first();
        if first.is_none_or(|first| first.claim != Claim::Possible) {
            return Ok(first);
        }
        let asked = asked_values(&self.settings.normal);
        let words = if asked.is_empty() { &KNOWN.values.normal } else { &asked };
        let says_normal = |c: &&Candidate| c.present().iter().any(|value| words.has(value));
        match self.candidates.iter().filter(says_normal).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            // A plant's status column may well say `normal`, and the user says there is no label.
            _ if self.settings.assume_normal => Ok(None),
            [only] => Ok(Some(only)),
            ref several => Err(unclear_label(several.iter().map(|candidate| &candidate.name))),
        }
    }

    /// Two columns with usual label names must say the same, unless something else chose one.
    fn check_agreement(&self, label: &Candidate, meanings: &[Meaning]) -> Result<(), String> {
        let by_name = |candidate: &&Candidate| matches!(candidate.claim, Claim::UsualName(_));
        for other in self.candidates[1..].iter().filter(|other| by_name(other) && by_name(&label)) {
            let legend = other.usual_legend();
            let differs = |(theirs, ours): (Meaning, &Meaning)| {
                theirs != *ours && theirs != Meaning::Unlabelled
            };
            if other.meanings(&legend).zip(meanings).any(differs) {
                return Err(unclear_label([&label.name, &other.name]));
            }
        }
        Ok(())
    }

    /// The column that the user names, or else the label column that tells most types apart.
    fn type_column<'c>(
        &'c self,
        label: &'c Candidate,
        meanings: &[Meaning],
        copies: &[String],
    ) -> &'c Candidate {
        let asked = self.candidates.iter().find(|candidate| candidate.claim == Claim::AskedType);
        let rivals = self.candidates.iter().filter(|other| {
            other.name != label.name
                && (other.claim != Claim::Possible || copies.contains(&other.name))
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
