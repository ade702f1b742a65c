//! The end of a run: its model is saved, its workers are sent home and its test file is scored.

use std::sync::Arc;

use dbso_common::{Resolved, Settings};
use dbso_data::{BestColumn, DataError, Encoder, LabelledRows, TrainingData};
use dbso_evaluation::{Evaluation, Pictures, evaluate_with_pictures};
use dbso_proto::Ticket;
use dbso_sdae::Model;
use tokio::sync::watch;
use tracing::{info, warn};

use crate::driver::Driver;
use crate::folder::{self, Folder};
use crate::run::{Cut, Delivery};
use crate::store::Store;
use crate::summary::Failure;
use crate::{Error, Summary};

/// Reads a run's test rows, if it has any. It is called once the model is saved.
pub type ReadTest =
    Box<dyn Fn(&Settings, &Encoder) -> Result<Option<LabelledRows>, DataError> + Send>;

/// Guessing gives an `AC_0` of one half, or of next to nothing where that is a detection rate.
const BARELY_ABOVE_CHANCE: f64 = 0.55;
const BARELY_ANY_DETECTION: f64 = 0.1;

pub struct Finish {
    pub settings: Resolved,
    pub read_test: ReadTest,
    pub data: Arc<TrainingData>,
    pub best_column: Option<BestColumn>,
    pub folder: Arc<Folder>,
    pub force: bool,
    pub ticket: Ticket,
    pub finished: watch::Sender<bool>,
}

/// The settings that lead to the run's model, whether or not its time limit has `cut` it.
pub fn in_force(settings: &Resolved, cut: Option<Cut>) -> Resolved {
    cut.map_or_else(|| settings.clone(), |cut| settings.cut_to(cut.max_trials, cut.finalists))
}

/// Whether the folder's model is one that the run did not make, such as a calibrated one.
pub fn holds_changed_model(folder: &Folder, store: &Store) -> Result<bool, Error> {
    let path = folder.file(folder::MODEL);
    Ok(path.is_file() && !store.made_model(&std::fs::read(path)?)?)
}

impl Finish {
    pub fn after(&self, mut driver: Driver) -> Result<Summary, Error> {
        let delivery = driver.drive()?;
        let model = delivery.model.clone();
        if driver.cut.is_some() {
            self.folder.write(folder::CONFIG, in_force(&self.settings, driver.cut).to_toml()?)?;
        }
        if !self.force && holds_changed_model(&self.folder, &driver.store)? {
            warn!(
                "{} has been changed since the search wrote it, as by `dbso calibrate`, so it is \
                 kept. The figures are those of the search's own model, which --force restores",
                self.folder.file(folder::MODEL).display()
            );
        } else {
            self.folder.write(folder::MODEL, &model)?;
        }
        Ticket { finished: true, ..self.ticket.clone() }.write(&self.folder.file(folder::JOIN))?;
        self.finished.send_replace(true);
        let mut summary = self.summary(delivery, driver);
        // The summary is written whatever the test file holds, so that it never describes an
        // earlier model.
        let tested = self.test(&model).map(|test| (summary.test, summary.pictures) = test.unzip());
        let json = serde_json::to_string_pretty(&summary).expect("a summary fits in JSON");
        self.folder.write(folder::SUMMARY, json + "\n")?;
        tested.map_err(|error| Error::Test(error.to_string()))?;
        let winner = &summary.standings.winner;
        let is_detection = self.settings.fitness.weighted && !self.data.attack_types.is_empty();
        let least = if is_detection { BARELY_ANY_DETECTION } else { BARELY_ABOVE_CHANCE };
        if winner.scores.ac_clean < least {
            warn!(
                "no individual did clearly better than chance (AC_0 = {:.2}), so the winner is arbitrary: \
                 the columns may say too little about each other or about the label",
                winner.scores.ac_clean
            );
        }
        info!(
            individual = %winner.genome.individual,
            genes = winner.genome.genes_text(),
            fitness = winner.scores.fitness,
            gain = summary.standings.gain.map(|gain| gain.mean),
            test_accuracy = summary.test.as_ref().map(|test| test.rates.accuracy),
            best_column_accuracy = self.best_column.as_ref().map(|column| column.accuracy),
            folder = ?self.folder.path,
            "search finished"
        );
        Ok(summary)
    }

    /// It ends the driver, so that no session waits for it any longer.
    fn summary(&self, delivery: Delivery, driver: Driver) -> Summary {
        let search = &driver.run.search;
        let failures = search.trained().filter_map(|(trial, genome, reason)| {
            Some(Failure { trial, reason: reason?.to_owned(), genome: genome.clone() })
        });
        Summary {
            standings: delivery.standings,
            members: delivery.members,
            weights: delivery.weights,
            front: search.front(),
            importance: search.importance(),
            trials: search.settings().trials(),
            trained: search.trained().count(),
            failures: failures.collect(),
            cut: driver.cut,
            seed: self.settings.seed,
            simulated: self.settings.files.demo,
            best_column: self.best_column.clone(),
            test: None,
            pictures: None,
            folder: self.folder.path.clone(),
        }
    }

    fn test(
        &self,
        model: &[u8],
    ) -> Result<Option<(Evaluation, Pictures)>, Box<dyn std::error::Error>> {
        let Some(rows) = (self.read_test)(&self.settings, &self.data.encoder)? else {
            return Ok(None);
        };
        Ok(Some(evaluate_with_pictures(&Model::from_bytes(model)?, &rows)?))
    }
}
