//! Rules that say which alerts are known to be harmless, from a file that may change at any time.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use dbso_common::text::quoted;
use dbso_data::ValueSet;
use dbso_data::table::Header;
use jiff::Timestamp;
use serde::Deserialize;
use toml::{Table, Value};

use super::error::LiveError;
use super::verdicts::{Verdict, Verdicts};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(default)]
    mute: Vec<WrittenRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    reason: String,
    expires: Option<Value>,
    r#where: Table,
}

#[derive(Clone)]
pub(super) struct Rule {
    reason: String,
    expires: Option<Timestamp>,
    conditions: Vec<(String, ValueSet)>,
}

/// For each rule's reason, the alerts that it has muted.
pub(super) type MutedCounts = BTreeMap<String, u64>;

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Adds the conditions in `table`. TOML takes a bare `id.orig_h` for a key within a table.
fn add_conditions(
    prefix: &str,
    table: &Table,
    to: &mut Vec<(String, ValueSet)>,
) -> Result<(), String> {
    for (key, value) in table {
        let column = format!("{prefix}{key}");
        match value {
            Value::Table(inner) => add_conditions(&format!("{column}."), inner, to)?,
            Value::Array(values) => {
                to.push((column, ValueSet::new(&Vec::from_iter(values.iter().map(text)))?))
            }
            value => to.push((column, ValueSet::new(&[text(value)])?)),
        }
    }
    Ok(())
}

impl Rule {
    fn new(WrittenRule { reason, expires, r#where }: WrittenRule) -> Result<Self, String> {
        let failed = |cause: String| format!("in the rule {}, {cause}", quoted(&reason));
        let mut conditions = Vec::new();
        add_conditions("", &r#where, &mut conditions).map_err(failed)?;
        if conditions.is_empty() {
            return Err(failed("`where` is empty, which would mute every alert".into()));
        }
        let moment = |value: Value| {
            let text = value.as_datetime().map_or_else(|| text(&value), ToString::to_string);
            dbso_data::time::timestamp(&text)
                .ok_or_else(|| failed(format!("{} is no date such as 2030-01-31", quoted(&text))))
        };
        let expires = expires.map(moment).transpose()?;
        Ok(Self { reason, expires, conditions })
    }
}

/// Turns the alerts in `block` that one of the `rules` covers into muted ones.
pub(super) fn apply(rules: &[Rule], block: &mut Verdicts) -> MutedCounts {
    let mut counts = MutedCounts::new();
    let rows = &block.rows;
    for rule in rules {
        let place = |(column, values)| Some((rows.header().find_asked(column)?, values));
        let conditions = rule.conditions.iter().map(|(column, values)| (column.as_str(), values));
        let Some(conditions) = conditions.map(place).collect::<Option<Vec<_>>>() else { continue };
        let mut count = 0;
        for (row, verdict) in block.verdicts.iter_mut().enumerate() {
            if let Verdict::Attack(alert) = *verdict
                && conditions.iter().all(|(column, values)| values.has(rows, row, *column))
            {
                *verdict = Verdict::Muted(alert);
                count += 1;
            }
        }
        *counts.entry(rule.reason.clone()).or_default() += count;
    }
    counts
}

pub(super) struct MuteFile {
    path: PathBuf,
    /// When the file was last written and its length, as of the last reading.
    version: Option<(SystemTime, u64)>,
    rules: Arc<[Rule]>,
}

impl MuteFile {
    pub fn open(path: &Path) -> Result<Self, LiveError> {
        let mut file = Self { path: path.to_owned(), version: None, rules: Arc::default() };
        file.version = file.present_version();
        file.rules = file.read()?;
        Ok(file)
    }

    fn present_version(&self) -> Option<(SystemTime, u64)> {
        let metadata = self.path.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len()))
    }

    fn read(&self) -> Result<Arc<[Rule]>, LiveError> {
        let read = || {
            let text = std::fs::read_to_string(&self.path).map_err(|error| error.to_string())?;
            let written: Written = toml::from_str(&text).map_err(|error| error.to_string())?;
            written.mute.into_iter().map(Rule::new).collect::<Result<_, String>>()
        };
        let path = self.path.display();
        read().map_err(|cause| {
            LiveError::Mute(format!("cannot read the mute rules in {path}: {}", cause.trim()))
        })
    }

    /// Fails if a rule names a column that a table with this `header` lacks.
    pub fn check(&self, header: &Header) -> Result<(), LiveError> {
        check(&self.rules, header)
    }

    /// The rules in force now, for rows like those under `header`. A change that cannot be used
    /// leaves the earlier rules in force.
    pub fn rules(&mut self, header: &Header) -> Arc<[Rule]> {
        let version = self.present_version();
        if std::mem::replace(&mut self.version, version) != version {
            match self.read().and_then(|rules| check(&rules, header).map(|()| rules)) {
                Ok(rules) => {
                    tracing::info!(
                        "{} has changed, and has {} rules",
                        self.path.display(),
                        rules.len()
                    );
                    self.rules = rules;
                }
                Err(error) => tracing::warn!("{error}; the earlier mute rules stay in force"),
            }
        }
        let now = Timestamp::now();
        let is_over = |rule: &&Rule| rule.expires.is_some_and(|moment| moment <= now);
        if self.rules.iter().any(|rule| is_over(&rule)) {
            let (over, rest): (Vec<_>, Vec<_>) = self.rules.iter().partition(is_over);
            over.iter().for_each(|rule| {
                tracing::warn!("the mute rule {} has expired", quoted(&rule.reason))
            });
            self.rules = rest.into_iter().cloned().collect();
        }
        self.rules.clone()
    }
}

fn check(rules: &[Rule], header: &Header) -> Result<(), LiveError> {
    for rule in rules {
        let option = format!("the mute rule {}", quoted(&rule.reason));
        rule.conditions.iter().try_for_each(|(column, _)| header.require(&option, column))?;
    }
    Ok(())
}
