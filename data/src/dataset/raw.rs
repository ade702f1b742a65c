//! The training files as one table, with the role of every column settled.

use super::UNLABELLED;
use super::counters::{counter, runs_one_way};
use super::derived::Ingredients;
use super::finding_keys::key_needs_time;
use super::inspection::{ColumnReport, Inspection, Role, TypeCount};
use super::labels::Labels;
use super::load::{FileColumn, Loader};
use super::long_form;
use super::matrix::Matrix;
use super::roles::{self, IDENTIFIER, Kind};
use super::second_labels::is_second_label;
use super::survey::LEAST_VALUES;
use crate::derive::TimeColumn;
use crate::encoder::{Conventions, LabelRule, RawColumn};
use crate::intake::Stream;
use crate::table::{Format, Input, Missing, no_such_column};
use crate::time::Moment;
use crate::{DataError, Selection};
use dbso_common::Settings;
use dbso_common::text::{listed, name_key, quoted};
use dbso_network::Cells;

pub(super) struct RawTable {
    /// The files' names, for messages.
    pub files: String,
    pub inspection: Inspection,
    matrix: Matrix,
    file_starts: Vec<usize>,
    features: Vec<Feature>,
    labels: Labels,
    conventions: Conventions,
    ingredients: Ingredients,
    /// The columns that have few enough values to be a label.
    label_candidates: Vec<String>,
    /// The numbers that only rise or only fall.
    pub one_way: Vec<String>,
}

struct Feature {
    column: RawColumn,
    place: usize,
    trusted: bool,
}

/// The labelled rows of a table.
pub(super) struct Labelled {
    pub columns: Vec<RawColumn>,
    /// For each column, whether the user or a public layout says that it is no leak.
    pub trusted: Vec<bool>,
    pub cells: Cells,
    pub classes: Vec<u16>,
    pub attack_types: Vec<String>,
    pub file_starts: Vec<u32>,
    pub conventions: Conventions,
    /// The cells of the derived columns, which are not yet among the others.
    pub derived: Cells,
    /// For a table with times but no keys, their column and that of each row.
    pub times: Option<(TimeColumn, Vec<Moment>)>,
}

impl RawTable {
    pub fn read(inputs: Vec<Input>, settings: &Settings) -> Result<Self, DataError> {
        let (ingredients, settings) = (Ingredients::wanted_by(settings)?, &settings.data);
        let selection = Selection::new(&settings.r#where, &settings.rename)?;
        let mut loader = Loader::new(settings, selection, Missing::new(&settings.missing)?);
        loader.ingredients = ingredients;
        let mut stream = Stream::default();
        inputs.into_iter().try_for_each(|input| loader.add_file(input, &mut stream))?;
        let Loader {
            mut sources,
            mut unreadable,
            matrix,
            labels,
            layout,
            headers,
            file_starts,
            parts,
            mut selection,
            missing,
            skipped,
            ingredients,
            ..
        } = loader;
        let files = match &headers[..] {
            [] => return Err(DataError("no data: give --train FILE, or try --demo".into())),
            [only] => only.file.clone(),
            [first, rest @ ..] => format!("{} and {} more", first.file, rest.len()),
        };
        let failed = |cause: String| DataError::in_file(&files, cause);
        let names: Vec<_> = sources.iter().map(|source| source.name.clone()).collect();
        for (option, asked) in [
            ("--ignore", &settings.ignore),
            ("--keep", &settings.keep),
            ("data.categories", &settings.categories),
        ] {
            let exists = |asked: &&String| {
                names.iter().any(|name| name_key(name) == name_key(asked))
                    || headers.iter().any(|header| header.find_asked(asked).is_some())
            };
            if let Some(absent) = asked.iter().find(|asked| !exists(asked)) {
                return Err(failed(no_such_column(option, absent, &names)));
            }
        }
        let is_absent = |new: &String| !names.iter().any(|name| name_key(name) == name_key(new));
        if let Some((old, _)) = selection.renames().iter().find(|(_, new)| is_absent(new)) {
            return Err(failed(no_such_column("--rename", old, &names)));
        }
        long_form::check(&sources, &matrix).map_err(failed)?;
        for (index, source) in sources.iter().enumerate() {
            if let (Kind::Text { certain: false }, Some(words)) = (source.kind, &source.dictionary)
            {
                unreadable.check_text(index, &files, &source.name, words);
            }
        }
        unreadable.check()?;
        let labels = labels.resolve(&names).map_err(failed)?;
        for source in &mut sources {
            review(source, &matrix, &labels, parts);
            let is_label = labels.rule.as_ref().is_some_and(|rule| rule.column == source.name);
            if is_label
                || [roles::SECOND_LABEL, roles::TIME_STAMP]
                    .map(Kind::Ignored)
                    .contains(&source.kind)
            {
                // Training on the normal or the earlier rows of a file must not blind the model to the others.
                selection.forget(&source.name);
            } else if selection.fixes(&source.name) && !source.kept {
                source.kind = Kind::Ignored("the same in all selected rows");
            }
        }
        let mut ingredients = ingredients.unwrap_or_default();
        // A text that is too varied to be a category still has its numbers.
        ingredients.texts.retain(|texts| {
            let is_used = |kind| matches!(kind, Kind::Text { .. } | Kind::Ignored(IDENTIFIER));
            sources.iter().any(|source| source.name == texts.column && is_used(source.kind))
        });
        ingredients.port.take_if(|(name, _)| {
            sources
                .iter()
                .any(|source| source.name == *name && matches!(source.kind, Kind::Ignored(_)))
        });
        let label_candidates = sources.iter().rev().filter(|source| source.has_few_codes);
        let label_candidates = label_candidates.map(|source| source.name.clone()).collect();
        let (mut features, mut columns) = (Vec::new(), Vec::new());
        let (mut kept, mut one_way) = (Vec::new(), Vec::new());
        for source in sources {
            let report = report(&source, labels.rule.as_ref());
            if let Some(place) = source.place.filter(|_| report.role == Role::Feature) {
                let trusted = source.kept || layout.is_some_and(|l| l.vouches_for(&source.name));
                if source.kept {
                    kept.push(source.name.clone());
                } else if source.kind == Kind::Number && runs_one_way(matrix.column(place), parts) {
                    one_way.push(source.name.clone());
                }
                let has_nulls = source.dictionary.as_ref().is_some_and(|words| words.has_nulls);
                let values = source.dictionary.map(|dictionary| dictionary.values().to_vec());
                features.push(Feature {
                    column: RawColumn { name: source.name, values, has_nulls },
                    place,
                    trusted,
                });
            }
            columns.push(report);
        }
        features.sort_by_key(|feature| feature.place);
        let mut formats: Vec<_> = headers.iter().map(|header| header.format()).collect();
        formats.dedup();
        let inspection = Inspection {
            format: formats.into_iter().map(Format::name).collect::<Vec<_>>().join(", "),
            layout: layout.map(|layout| layout.name.clone()),
            skipped,
            ..summary(&labels, columns)
        };
        let Inspection { normal, attacks, .. } = inspection;
        let headerless = headers.iter().find(|header| !header.named);
        let conventions = Conventions {
            headerless: headerless.map(|header| header.names().to_vec()).unwrap_or_default(),
            label: labels.rule.clone(),
            missing,
            kept,
            selection,
            attack_share: attacks as f32 / (normal + attacks).max(1) as f32,
            derivation: Default::default(),
            series: Default::default(),
        };
        Ok(Self {
            files,
            inspection,
            matrix,
            file_starts,
            features,
            labels,
            conventions,
            ingredients,
            label_candidates,
            one_way,
        })
    }

    /// Fills in each feature's missing cells, which takes a pass over all of them.
    pub fn count_missing(&mut self) {
        let mut blanks = vec![0; self.matrix.stride];
        for row in self.matrix.values.chunks_exact(self.matrix.stride.max(1)) {
            blanks
                .iter_mut()
                .zip(row)
                .for_each(|(count, cell)| *count += usize::from(cell.is_nan()));
        }
        for report in &mut self.inspection.columns {
            let feature = self.features.iter().find(|feature| feature.column.name == report.name);
            report.missing = feature.map(|feature| blanks[feature.place]);
        }
    }

    /// The rows that have a label, or why there is nothing to train on.
    pub fn labelled(mut self, settings: &Settings) -> Result<Labelled, String> {
        let Labels { classes, attack_types, rule, .. } = self.labels;
        if self.features.is_empty() {
            return Err("no column is a feature; `dbso inspect` shows why each is ignored".into());
        }
        if !classes.contains(&0) {
            let assume = "if the rows without a label are normal, say so with --assume-normal";
            return Err(match rule {
                Some(rule) => {
                    format!("the label {} marks no row as normal; {assume}", quoted(&rule.column))
                }
                None => format!(
                    "it is unclear which column is the label; give it with --label or, {assume}. \
                     The candidates are {}",
                    listed(&self.label_candidates)
                ),
            });
        }
        let places: Vec<_> = self.features.iter().map(|feature| feature.place).collect();
        let is_labelled = |row: usize| classes[row] != UNLABELLED;
        let (columns, trusted) = self.features.into_iter().map(|f| (f.column, f.trusted)).unzip();
        let Ingredients { found, times, lone_key, .. } = &mut self.ingredients;
        let times =
            found.time.take().map(|column| (column, kept(std::mem::take(times), is_labelled)));
        let lone_key = found.lone_key.take().zip(lone_key.take()).map(|(name, (names, cells))| {
            let column =
                RawColumn { name, values: Some(names.values().to_vec()), has_nulls: false };
            (column, kept(cells, is_labelled))
        });
        let mut labelled = Labelled {
            columns,
            trusted,
            cells: self.matrix.into_cells(&places, is_labelled),
            classes: kept(classes.clone(), is_labelled),
            attack_types,
            file_starts: labelled_starts(&self.file_starts, &classes),
            conventions: self.conventions,
            derived: Cells::default(),
            times,
        };
        let is_key_unused =
            lone_key.is_some() && !settings.data.key.is_empty() && found.keys.is_none();
        if labelled.find_machines(lone_key, settings)? {
            found.keys = None;
        } else if is_key_unused {
            return Err(key_needs_time("it has none, and the rows are no series of machines"));
        } else if found.keys.is_some() {
            labelled.times = None;
        }
        (labelled.conventions.derivation, labelled.derived) = self.ingredients.fit(&classes)?;
        Ok(labelled)
    }
}

/// The `cells` of the rows that `is_kept` is true of.
fn kept<T>(cells: Vec<T>, is_kept: impl Fn(usize) -> bool) -> Vec<T> {
    cells.into_iter().enumerate().filter(|&(row, _)| is_kept(row)).map(|(_, cell)| cell).collect()
}

/// Where the files with these `starts` begin once the rows without a label are gone.
fn labelled_starts(starts: &[usize], classes: &[u16]) -> Vec<u32> {
    let ends = starts.iter().copied().skip(1).chain([classes.len()]);
    let (mut labelled_starts, mut rows_before) = (Vec::new(), 0);
    for (&start, end) in starts.iter().zip(ends) {
        let rows = classes[start..end].iter().filter(|&&class| class != UNLABELLED).count();
        if rows > 0 {
            labelled_starts.push(rows_before);
            rows_before += rows as u32;
        }
    }
    labelled_starts
}

/// Judges a feature again on all its rows, as its first ones could not show everything.
fn review(source: &mut FileColumn, matrix: &Matrix, labels: &Labels, parts: usize) {
    let Some(place) = source.place else { return };
    let (name, cells, dictionary) =
        (&source.name, matrix.column(place), source.dictionary.as_ref());
    let reason = match (source.kind, dictionary) {
        (Kind::Ignored(_), _) => None,
        _ if is_second_label(name, cells.clone(), dictionary, labels) => Some(roles::SECOND_LABEL),
        (Kind::Number, _) => counter(name, cells, parts),
        (Kind::Text { .. }, Some(dictionary)) => {
            let filled = dictionary.counts[1..].iter().sum::<usize>() + dictionary.pooled;
            let distinct = dictionary.counts.len() - 1 + dictionary.pooled;
            (filled >= LEAST_VALUES && 100 * distinct >= 99 * filled).then_some(IDENTIFIER)
        }
        _ => None,
    };
    if let Some(reason) = reason.filter(|_| !source.kept) {
        source.kind = Kind::Ignored(reason);
    }
}

fn report(source: &FileColumn, rule: Option<&LabelRule>) -> ColumnReport {
    let name = source.name.clone();
    let (role, reason) = match source.kind {
        _ if rule.is_some_and(|rule| rule.column == name) => (Role::Label, None),
        _ if rule.is_some_and(|rule| rule.type_column.as_ref() == Some(&name)) => {
            (Role::AttackType, Some(roles::SECOND_LABEL))
        }
        Kind::Ignored(reason) => (Role::Ignored, Some(reason)),
        _ => (Role::Feature, None),
    };
    let is_feature = role == Role::Feature;
    let dictionary = source.dictionary.as_ref().filter(|_| is_feature);
    ColumnReport {
        name,
        role,
        r#type: is_feature.then_some(if dictionary.is_some() { "category" } else { "number" }),
        missing: None,
        values: dictionary.map(|d| d.counts.iter().filter(|&&count| count > 0).count()),
        reason,
    }
}

fn summary(labels: &Labels, columns: Vec<ColumnReport>) -> Inspection {
    let mut counts = vec![0; labels.attack_types.len() + 2];
    let last = counts.len() - 1;
    labels.classes.iter().for_each(|&class| counts[usize::from(class).min(last)] += 1);
    let named = |roles: &[Role]| {
        let chosen = columns.iter().filter(|column| roles.contains(&column.role));
        chosen.map(|column| column.name.clone()).collect()
    };
    let types = labels.attack_types.iter().zip(&counts[1..]);
    Inspection {
        rows: labels.classes.len(),
        normal: counts[0],
        attacks: counts[1..last].iter().sum(),
        unlabelled: counts[last],
        label: labels.rule.as_ref().map(|rule| rule.column.clone()),
        normal_values: labels.rule.as_ref().map(|rule| rule.normal.clone()).unwrap_or_default(),
        attack_types: types.map(|(name, &rows)| TypeCount { name: name.clone(), rows }).collect(),
        features: named(&[Role::Feature]),
        ignored: named(&[Role::Ignored, Role::AttackType]),
        columns,
        ..Inspection::default()
    }
}
