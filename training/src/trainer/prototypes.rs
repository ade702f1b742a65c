//! Thins the training rows to cluster means, for the Bayes rule under noise.

use dbso_common::random::stream;
use dbso_network::Cells;
use dbso_network::kernels::{Noise, ROWS};
use dbso_network::loader::{Corruption, Loader, Target};
use dbso_network::mixture::cluster_means;
use dbso_sdae::rows::sample;
use dbso_sdae::terms::votes::prototypes::Prototypes;
use ndarray::{Array2, ArrayView1};

use super::{LEAST_SHARED_ROWS, SAMPLE, Trainer};

/// The most clusters of normal rows, and of attacks. From 32 to 128 they gain about a point.
const CLUSTERS: usize = 64;
/// Bounds on the inputs of all sampled rows and of all means, for wide tables.
const MOST_SAMPLED_INPUTS: usize = 2 << 20;
const MOST_MEANS: usize = 1 << 16;
/// Keeps the rule defined where all rows of each cluster are the same.
const LEAST_VARIANCE: f32 = 1e-4;

impl Trainer<'_> {
    /// The most clusters of each side.
    pub(super) fn clusters(&self) -> usize {
        CLUSTERS.min(MOST_MEANS / self.layout.inputs()).max(1)
    }

    /// Those of `rows`, which include normal ones and attacks.
    pub fn prototypes(&self, rows: &[u32]) -> Prototypes {
        let width = self.layout.inputs();
        let (mut means, mut log_rows) = (Array2::zeros((0, width)), Vec::new());
        let (mut squares, mut counted) = (0.0, 0);
        let [normal, _] = [self.normal(rows), self.attacks(rows)].map(|side| {
            let inputs = self.inputs(&sample(&side, SAMPLE.min(MOST_SAMPLED_INPUTS / width), 0));
            let mut random = stream(self.seed, "prototypes", &[log_rows.len() as u64]);
            let clusters =
                cluster_means(self.set, &inputs, self.clusters(), LEAST_SHARED_ROWS, &mut random);
            for (mean, members) in &clusters {
                means.push_row(mean.view()).expect("a mean has every input");
                let share = members.len() as f32 / inputs.rows() as f32;
                log_rows.push(libm::logf(share * side.len() as f32));
                let offset = |&row: &u32| &ArrayView1::from(inputs.row(row as usize)) - mean;
                squares += members.iter().map(|row| offset(row).pow2().sum()).sum::<f32>();
            }
            counted += inputs.values().len();
            clusters.len()
        });
        let variance = (squares / counted as f32).max(LEAST_VARIANCE);
        Prototypes { means, normal, log_rows: log_rows.into(), variance }
    }

    /// The network inputs of `rows`.
    fn inputs(&self, rows: &[u32]) -> Cells {
        let mut loader = Loader::new(self.set, self.layout, self.layout.inputs(), Target::None);
        let mut values = Vec::new();
        for rows in rows.chunks(ROWS) {
            loader.load(&self.data.cells, rows, &Corruption::default(), &mut Noise::UNUSED.clone());
            (0..rows.len())
                .for_each(|lane| values.extend(loader.inputs.iter().map(|input| input.0[lane])));
        }
        Cells::new(self.layout.inputs(), values)
    }
}
