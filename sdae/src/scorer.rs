//! What a detector's networks say about rows, before any threshold.

use dbso_network::kernels::{InstructionSet, Noise, ROWS, Strip};
use dbso_network::loader::{Corruption, Loader, Target};
use dbso_network::{Cells, Layout};

use crate::calibration::Allowances;
use crate::classification::{Classification, Votes};
use crate::guard::Guarding;
use crate::limits::{Breach, Watch};
use crate::networks::Networks;
use crate::{Model, rows};

/// The ensemble's share in the odds of a row with slight noise, which may well be a clean attack.
/// It falls to nothing at the noise level `ENSEMBLE_DEAF`.
pub const ENSEMBLE_SAY: f32 = 0.5;
pub const ENSEMBLE_DEAF: f32 = 0.25;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Signal {
    /// The log-odds of an attack.
    pub odds: f32,
    /// How unlike the normal rows the row is.
    pub novelty: f32,
}

/// One row's signals. Those of a network that the detector lacks are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Signals {
    /// From the ensemble and the whole guard, which are for rows without noise.
    pub clean: Signal,
    /// Mostly from the classifier, and from the guard's auto-encoder alone, which see through noise.
    pub noisy: Signal,
    /// The standard deviation of the noise that the row seems to carry.
    pub noise: f32,
    /// Its residuals lean too far to one side to be noise.
    pub lopsided: bool,
    /// The share of cells that are blank, without the columns in which that is usual.
    pub blank: f32,
    /// What comes off the score for the columns that the row lacks.
    pub allowance: f32,
    pub breach: Option<Breach>,
}

/// Runs the networks on a panel at a time. With a history, the panels are one stream of rows.
pub struct Scorer<'a> {
    pub set: InstructionSet,
    pub networks: &'a Networks,
    pub layout: &'a Layout,
    pub loader: Loader<'a>,
    pub classifier: Option<Classification<'a>>,
    pub votes: Option<Votes<'a>>,
    pub guard: Option<Guarding<'a>>,
    allowances: Option<&'a Allowances>,
    watch: Option<Watch<'a>>,
}

impl<'a> Scorer<'a> {
    /// A scorer without the limits and allowances that calibration adds.
    pub fn new(set: InstructionSet, networks: &'a Networks, layout: &'a Layout) -> Self {
        let Networks { classifier, ensemble, guard } = networks;
        let first_layers = classifier
            .iter()
            .map(|net| &net.layers[0])
            .chain(guard.iter().map(|net| &net.layers[0]));
        let units = first_layers.map(|layer| layer.inputs()).max().unwrap_or(0);
        let wanted = if guard.is_some() { Target::AsSeen } else { Target::None };
        Self {
            set,
            networks,
            layout,
            loader: Loader::new(set, layout, units, wanted),
            classifier: classifier.as_ref().map(|net| Classification::new(&net.layers)),
            votes: ensemble.as_ref().map(Votes::new),
            guard: guard.as_ref().map(|guard| Guarding::new(set, guard)),
            allowances: None,
            watch: None,
        }
    }

    pub fn of(set: InstructionSet, model: &'a Model) -> Self {
        let thresholds = &model.description.thresholds;
        let watch = thresholds
            .limits
            .as_ref()
            .map(|limits| Watch::new(limits, model.encoder(), &model.layout));
        Self {
            allowances: Some(&thresholds.allowances),
            watch,
            ..Self::new(set, &model.networks, &model.layout)
        }
    }

    /// Forgets the past: the next row is the first of a stream.
    pub fn restart(&mut self) {
        self.guard.iter_mut().for_each(Guarding::restart);
        self.watch.iter_mut().for_each(Watch::restart);
    }

    /// The signals of the first `rows` in the loader.
    pub fn score(&mut self, rows: usize) -> [Signals; ROWS] {
        let (set, loader) = (self.set, &self.loader);
        let findings =
            self.guard.as_mut().map(|guard| guard.assess(loader, rows)).unwrap_or_default();
        let clean_odds = self.votes.as_mut().map(|votes| votes.log_odds(set, &loader.inputs));
        let is_needed = clean_odds.is_none() || findings.noise != Strip::ZERO;
        let classifier = self.classifier.as_mut().filter(|_| is_needed);
        let noisy_odds =
            classifier.map_or(Strip::ZERO, |net| net.log_odds(set, &loader.inputs, |_| ()));
        let clean_odds = clean_odds.unwrap_or(noisy_odds);
        let say = findings.noise.map(|noise| ENSEMBLE_SAY * (1.0 - noise / ENSEMBLE_DEAF).max(0.0));
        let noisy_odds = Strip::from_fn(|row| {
            noisy_odds.0[row] + say.0[row] * (clean_odds.0[row] - noisy_odds.0[row])
        });
        let blank = set.blank_share(&loader.cells, self.layout);
        let breaches = self.watch.as_mut().map(|watch| watch.check(&loader.target, rows));
        let mut signals = std::array::from_fn(|row| Signals {
            clean: Signal { odds: clean_odds.0[row], novelty: findings.novelty.0[row] },
            noisy: Signal { odds: noisy_odds.0[row], novelty: findings.residual.0[row] },
            noise: findings.noise.0[row],
            lopsided: findings.lopsided[row],
            blank: blank.0[row],
            allowance: 0.0,
            breach: breaches.as_ref().and_then(|breaches| breaches[row]),
        });
        self.allowances.inspect(|allowances| allowances.apply(&loader.cells, &mut signals));
        signals
    }

    /// Scores `rows` a panel at a time, and shows `each` the scorer and the signals.
    ///
    /// With a history, the past of each run of consecutive rows is read from `cells` under the same
    /// `corruption`.
    pub fn visit(
        &mut self,
        cells: &Cells,
        rows: &[u32],
        noise: &mut Noise,
        corruption: &Corruption,
        mut each: impl FnMut(&Self, &[Signals]),
    ) {
        let history = self.networks.history() as u32;
        let runs = if history > 0 {
            Vec::from_iter(rows::runs(rows))
        } else {
            Vec::from_iter(rows.chunks(ROWS))
        };
        for run in runs {
            self.restart();
            for past in Vec::from_iter(run[0].saturating_sub(history)..run[0]).chunks(ROWS) {
                self.loader.load(cells, past, corruption, noise);
                self.score(past.len());
            }
            for rows in run.chunks(ROWS) {
                self.loader.load(cells, rows, corruption, noise);
                let signals = self.score(rows.len());
                each(self, &signals[..rows.len()]);
            }
        }
    }

    /// The signals of `rows` under a `corruption`, as for `visit`.
    pub fn corrupted(
        &mut self,
        cells: &Cells,
        rows: &[u32],
        noise: &mut Noise,
        corruption: &Corruption,
    ) -> Vec<Signals> {
        let mut all = Vec::with_capacity(rows.len());
        self.visit(cells, rows, noise, corruption, |_, signals| all.extend_from_slice(signals));
        all
    }

    /// The signals of `rows` as they are.
    pub fn clean(&mut self, cells: &Cells, rows: &[u32]) -> Vec<Signals> {
        self.corrupted(cells, rows, &mut Noise::UNUSED.clone(), &Corruption::default())
    }
}
