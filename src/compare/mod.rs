//! The paper's experiments, on any data.

mod charts;
mod report;

use std::time::Instant;

use dbso_common::settings::{DataSettings, Recipe, TrainingSettings, TrialSettings};
use dbso_common::{Individual, Masking, Resolved, Settings};
use dbso_data::{DataError, Prepared, TrainingData};
use dbso_evaluation::{Bench, EvaluationError, Fault};
use dbso_sdae::Model;
use dbso_training::{Threads, TrainError, train_model};
use rayon::prelude::*;

pub use report::{Comparison, Curve, Entry};

use self::report::PAPER_VARIANCE;
use crate::tables::{prepare, read_test};

/// The variances of the noise sweep, after 0.
const VARIANCES: [f64; 7] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7];
/// The widths for which the paper plots accuracy against `V`.
const WIDTHS: [usize; 3] = [12, 60, 78];

#[derive(Debug, thiserror::Error)]
pub enum CompareError {
    #[error("a comparison needs test rows: add --test FILE")]
    NoTest,
    #[error("a comparison needs attacks among the training rows, for its classifiers to learn")]
    NoAttacks,
    #[error(transparent)]
    Data(#[from] DataError),
    #[error(transparent)]
    Training(#[from] TrainError),
    #[error(transparent)]
    Evaluation(#[from] EvaluationError),
}

/// The data as one recipe splits and scales it.
struct Setup {
    settings: Resolved,
    data: TrainingData,
}

impl Setup {
    /// Takes from `given` what does not belong to its own recipe.
    fn new(given: &Settings, recipe: Recipe) -> Result<Self, CompareError> {
        let mut settings = given.clone();
        let own = Settings::defaults(recipe);
        if given.recipe != recipe {
            settings.recipe = recipe;
            let DataSettings { scaling, calibration, sample, .. } = own.data;
            let TrainingSettings { batch, rate, pretrain_epochs, finetune_epochs, .. } =
                given.training;
            settings.data = DataSettings { scaling, calibration, sample, ..settings.data };
            settings.training =
                TrainingSettings { batch, rate, pretrain_epochs, finetune_epochs, ..own.training };
        }
        let Prepared { data, settings, .. } = prepare(&settings)?;
        Ok(Self { data, settings })
    }

    fn train(&self, individual: Individual, change: Change) -> Result<Model, TrainError> {
        let mut settings: TrialSettings = self.settings.for_trials();
        change(&mut settings.training);
        train_model(&self.data, &settings, individual, &false.into(), Threads::All)
    }
}

type Change = fn(&mut TrainingSettings);

/// Trains the baselines, the paper's SDAE and the robust detector in the shape of `individual`,
/// on all cores, and tests each under noise.
pub fn compare(settings: &Settings, individual: Individual) -> Result<Comparison, CompareError> {
    if settings.files.test.is_none() && !settings.files.demo {
        return Err(CompareError::NoTest);
    }
    let paper = Setup::new(settings, Recipe::Paper)?;
    let robust = Setup::new(settings, Recipe::Robust)?;
    if paper.data.attack_types.is_empty() {
        return Err(CompareError::NoAttacks);
    }
    let test = |setup: &Setup| {
        read_test(&setup.settings, &setup.data.encoder)?.ok_or(CompareError::NoTest)
    };
    let paper_test = test(&paper)?;
    let robust_test = test(&robust)?;
    let paper = (&paper, &paper_test);
    let robust = (&robust, &robust_test);

    let shape =
        |layers, nodes, masking| Individual::new(layers, nodes, masking).expect("in the space");
    let unmasked = |layers| shape(layers, individual.nodes(), Masking::NONE);
    let stacked = unmasked(individual.layers().max(2));
    let same: Change = |_| ();
    let dense: Change = |training| training.sparsity_weight = 0.0;
    let contenders: [(_, _, _, Change); 6] = [
        ("BP", paper, unmasked(individual.layers()), |training| training.pretrain_epochs = Some(0)),
        ("AE", paper, unmasked(1), dense),
        ("SAE", paper, stacked, dense),
        ("SSAE", paper, stacked, same),
        ("SDAE", paper, individual, same),
        ("Robust", robust, individual, same),
    ];
    tracing::info!("training the six detectors");
    let trained = contenders
        .par_iter()
        .map(|&(_, (setup, _), individual, change)| setup.train(individual, change));
    let models = trained.collect::<Result<Vec<_>, _>>()?;
    let entries =
        contenders.iter().zip(&models).map(|(&(name, (_, test), individual, _), model)| {
            let bench = Bench::new(model, test)?;
            let evaluation = bench.evaluate(&[(Fault::Gaussian, &VARIANCES)]);
            Ok(Entry { name, individual, test_seconds: one_core_seconds(&bench), evaluation })
        });
    let entries = entries.collect::<Result<_, CompareError>>()?;

    tracing::info!("training the SDAE for each masking ratio");
    let curves = WIDTHS.par_iter().map(|&nodes| {
        let points = (0..=10).into_par_iter().map(|step| {
            let masking = Masking::nearest(f64::from(step) / 10.0);
            let model = paper.0.train(shape(individual.layers(), nodes, masking), same)?;
            Ok((
                masking,
                Bench::new(&model, paper.1)?.evaluate(&[(Fault::Gaussian, &[PAPER_VARIANCE])]),
            ))
        });
        Ok(Curve { nodes, points: points.collect::<Result<_, CompareError>>()? })
    });
    Ok(Comparison { entries, curves: curves.collect::<Result<_, CompareError>>()? })
}

/// The fastest of three scorings of the encoded rows.
fn one_core_seconds(bench: &Bench) -> f64 {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread starts");
    let once = || {
        let start = Instant::now();
        std::hint::black_box(bench.clean_scores());
        start.elapsed().as_secs_f64()
    };
    (0..3).map(|_| pool.install(once)).fold(f64::INFINITY, f64::min)
}
