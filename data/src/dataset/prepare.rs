//! From training files to training data: read, split, encode, check for leaks.

use super::labelled::check_test_header;
use super::raw::{Labelled, RawTable};
use super::series::is_series;
use super::{BestColumn, Inspection, Split, TrainingData, flags, leak};
use crate::encoder::RawColumn;
use crate::table::Input;
use crate::{DataError, Encoder};
use dbso_common::settings::Recipe;
use dbso_common::text::quoted;
use dbso_common::{Resolved, Settings};

pub struct Prepared {
    pub data: TrainingData,
    pub settings: Resolved,
    /// `None` for data without attacks.
    pub best_column: Option<BestColumn>,
    pub inspection: Inspection,
}

/// Reads the training files as one table, and resolves the settings for it.
pub fn prepare(settings: &Settings) -> Result<Prepared, DataError> {
    prepare_from(open(settings)?, settings)
}

/// The same for `inputs` in place of the training files.
pub fn prepare_from(inputs: Vec<Input>, settings: &Settings) -> Result<Prepared, DataError> {
    if let Some(path) = settings.files.test.as_ref().filter(|path| !path.exists()) {
        Input::open(path)?;
    }
    let table = RawTable::read(inputs, settings)?;
    let (files, mut inspection) = (table.files.clone(), table.inspection.clone());
    inspection.log(&files);
    let (data, best_column, settings) =
        encode(table, settings).map_err(|e| DataError::in_file(&files, e))?;
    check_test_header(&settings, &data.encoder)?;
    log_split(&data, best_column.as_ref());
    if let history @ 1.. = settings.training.history() {
        tracing::info!(
            "each row is judged with the {history} before it; --history 0 turns that off"
        );
    }
    inspection.describe(&data.encoder, best_column.clone());
    inspection.series_rules().for_each(|rule| tracing::info!("{rule}"));
    if let Some(rule) = inspection.key_rule() {
        tracing::info!("hosts are followed {rule}; --key none turns that off");
    }
    Ok(Prepared { data, settings, best_column, inspection })
}

/// What [`prepare`] would make of the training files, and why it would stop, if it would.
pub fn inspect(settings: &Settings) -> Result<Inspection, DataError> {
    let mut table = RawTable::read(open(settings)?, settings)?;
    table.count_missing();
    let mut inspection = table.inspection.clone();
    match encode(table, settings) {
        Ok((data, best_column, _)) => inspection.describe(&data.encoder, best_column),
        Err(problem) => inspection.problem = Some(problem),
    }
    Ok(inspection)
}

fn open(settings: &Settings) -> Result<Vec<Input>, DataError> {
    settings.files.train.iter().map(|path| Input::open(path)).collect()
}

fn encode(
    table: RawTable,
    settings: &Settings,
) -> Result<(TrainingData, Option<BestColumn>, Resolved), String> {
    let one_way = table.one_way.clone();
    let mut labelled = table.labelled(settings)?;
    let has_attacks = !labelled.attack_types.is_empty();
    // Flows are tied to those before them through their hosts, and labels give no reason for more.
    let is_flows = has_attacks && labelled.conventions.derivation.behaviour.is_some();
    // The paper's reference trial takes its inputs as they are, in the order of the file.
    if settings.recipe != Recipe::Paper {
        if settings.splits_by_time(has_attacks) || settings.may_be_series() {
            labelled.sort_by_time(settings.splits_by_time(has_attacks));
        }
        labelled.tame_wild_cells();
        labelled.sort_columns();
    }
    let (kind, settings) = settings.for_split(has_attacks, || {
        !is_flows && is_series(&labelled.columns, &labelled.cells, &labelled.classes)
    });
    if settings.training.history() > 0 {
        labelled.arrange_as_series();
    } else {
        (labelled.conventions.series, labelled.times) = Default::default();
    }
    for name in one_way
        .iter()
        .filter(|name| labelled.conventions.series.total_names().all(|it| it != *name))
    {
        tracing::warn!(
            "{} only rises or only falls; if it is a clock or a running total, leave it out with --ignore",
            quoted(name)
        );
    }
    let Labelled {
        mut columns,
        mut trusted,
        mut cells,
        classes,
        attack_types,
        file_starts,
        conventions,
        derived,
        times,
    } = labelled;
    let split = Split::of(&cells, &classes, attack_types.len(), kind, &settings);
    split.check(&classes, &settings)?;
    let settings = settings.resolve(split.train.len());
    let mut fitted_on = [&split.train[..], &split.spare].concat();
    if settings.training.history() > 0 {
        // The final model of a series learns from all rows, so its scales must cover them.
        fitted_on.extend(split.validation.iter().chain(&split.calibration));
    }
    fitted_on.sort();
    // Only now, so that copies of a row are still copies to the split.
    if !conventions.derivation.is_empty() {
        cells.widen(&derived);
        let column = |name| RawColumn { name, values: None, has_nulls: false };
        columns.extend(conventions.derivation.names().into_iter().map(column));
        trusted.resize(columns.len(), true);
    }
    drop(derived);
    let encoder = Encoder::fit(&columns, &mut cells, &fitted_on, &settings.data, conventions)?;
    let best_column = (!attack_types.is_empty())
        .then(|| leak::best_column(&encoder, &trusted, &cells, &classes, &split))
        .transpose()?;
    let suspect: Vec<_> = trusted.iter().map(|trusted| !trusted).collect();
    flags::check(encoder.columns(), &suspect, &cells, &classes)?;
    let times = times
        .iter()
        .flat_map(|(_, times)| times)
        .map(|time| time.seconds().unwrap_or(f64::NAN))
        .collect();
    let data = TrainingData { encoder, cells, classes, attack_types, split, file_starts, times };
    Ok((data, best_column, settings))
}

fn log_split(data: &TrainingData, best_column: Option<&BestColumn>) {
    let [train, validation, calibration, spare] = data.split.lists().map(Vec::len);
    let inputs = data.encoder.layout().inputs();
    tracing::info!(
        "{inputs} inputs; {train} rows train, {validation} validate, {calibration} set thresholds"
    );
    if spare > 0 {
        tracing::info!(
            "the search uses a sample; the final model also trains on {spare} more rows"
        );
    }
    let surplus = data.classes.len() - (train + validation + calibration + spare);
    if surplus > 0 {
        tracing::info!("{surplus} rows are left out as surplus copies of other rows");
    }
    if let Some(BestColumn { name, accuracy }) = best_column {
        let (name, percent) = (quoted(name), 100.0 * accuracy);
        tracing::info!(
            "the best single column, {name}, is right on {percent:.1}% of validation rows"
        );
    }
}
