//! What a detector's two networks say about rows, before any threshold.

use dbso_network::{Cells, Layout};

use dbso_network::kernels::{InstructionSet, Noise, Panel, ROWS, Strip, Tensor};
use dbso_network::layer::{Layer, classify, decode, decoder_panels, encode, output_panels};
use dbso_network::loader::{Corruption, Loader, Target};

/// The median of `|x|` for a standard normal `x`.
pub const NORMAL_MEDIAN: f32 = 0.6745;
/// Residuals count as novel only beyond this many times the row's noise level.
pub const NOISE_FLOOR: f32 = 4.0;

/// The network that knows attacks from training. Its class 0 is normal.
#[derive(Clone, Debug, PartialEq)]
pub struct Classifier {
    /// The hidden layers, then the head.
    pub layers: Vec<Layer>,
    /// The inputs of the mean normal row, against which an alert is explained.
    pub usual: Tensor,
}

/// The auto-encoder that knows only normal rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Guard {
    pub layers: Vec<Layer>,
    /// Each input's residual is multiplied by this, the inverse of its usual spread.
    pub gains: Tensor,
}

/// At least one of the two.
#[derive(Clone, Debug, PartialEq)]
pub struct Networks {
    pub classifier: Option<Classifier>,
    pub guard: Option<Guard>,
}

impl Networks {
    /// Whether the guard allows for a row's noise level. Among few inputs one wild sensor spoils
    /// the reconstruction of most others and passes for noise, which a lone guard cannot afford.
    pub fn allows_for_noise(&self, layout: &Layout) -> bool {
        self.classifier.is_some() || layout.inputs() >= 16
    }
}

/// One row's signals. Those of a network that the detector lacks are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Signals {
    /// The log-odds of an attack.
    pub classifier: f32,
    /// The root of the summed squares of the residuals above the noise floor.
    pub guard: f32,
    /// `s`, the standard deviation of the noise that the median residual implies.
    pub noise: f32,
    /// The share of cells that are blank.
    pub blank: f32,
}

/// Runs the networks on a panel at a time.
pub struct Scorer<'a> {
    pub set: InstructionSet,
    pub networks: &'a Networks,
    pub layout: &'a Layout,
    pub loader: Loader<'a>,
    /// The classifier's outputs for the last panel.
    pub outputs: Vec<Panel>,
    hidden: Vec<Panel>,
    /// Its first panel ends up with each input's term of the guard's sum.
    pub decoded: Vec<Panel>,
}

impl<'a> Scorer<'a> {
    pub fn new(set: InstructionSet, networks: &'a Networks, layout: &'a Layout) -> Self {
        let classifier = networks.classifier.as_ref().map_or(&[][..], |net| &net.layers);
        let guard = networks.guard.as_ref().map_or(&[][..], |net| &net.layers);
        let units = classifier.iter().chain(guard).next().map_or(0, Layer::inputs);
        let wanted = if guard.is_empty() { Target::None } else { Target::AsSeen };
        Self {
            set,
            networks,
            layout,
            loader: Loader::new(set, layout, units, wanted),
            outputs: output_panels(classifier),
            hidden: output_panels(guard),
            decoded: decoder_panels(guard),
        }
    }

    /// The signals of the rows in the loader.
    pub fn read(&mut self) -> [Signals; ROWS] {
        let (set, inputs) = (self.set, &self.loader.inputs);
        let mut signals = [Signals::default(); ROWS];
        if let Some(Classifier { layers, .. }) = &self.networks.classifier {
            classify(set, layers, inputs, &mut self.outputs);
            let logits = &self.outputs[layers.len() - 1];
            let attack = set.log_sum_exp(&logits[1..]);
            for (row, signals) in signals.iter_mut().enumerate() {
                signals.classifier = attack.0[row] - logits[0].0[row];
            }
        }
        if let Some(Guard { layers, gains }) = &self.networks.guard {
            decode(set, layers, encode(set, layers, inputs, &mut self.hidden), &mut self.decoded);
            set.residuals(&mut self.decoded[0], &self.loader.target);
            let mut noise = Strip::ZERO;
            if self.networks.allows_for_noise(self.layout) {
                noise.0 = set.median(&self.decoded[0]).0.map(|median| median / NORMAL_MEDIAN);
            }
            let floor = Strip(noise.0.map(|noise| NOISE_FLOOR * noise));
            let novelty = set.novelty(&mut self.decoded[0], &floor, gains);
            let blank = set.blank_share(&self.loader.cells, self.layout);
            for (row, signals) in signals.iter_mut().enumerate() {
                signals.guard = novelty.0[row].sqrt();
                (signals.noise, signals.blank) = (noise.0[row], blank.0[row]);
            }
        }
        signals
    }

    /// The signals of `rows`, each panel under the faults that `draw` gives it.
    pub fn read_all(
        &mut self,
        cells: &Cells,
        rows: &[u32],
        noise: &mut Noise,
        mut draw: impl FnMut(&mut Noise) -> Corruption,
    ) -> Vec<Signals> {
        let mut signals = Vec::with_capacity(rows.len());
        for rows in rows.chunks(ROWS) {
            self.loader.load(cells, rows, &draw(noise), noise);
            signals.extend_from_slice(&self.read()[..rows.len()]);
        }
        signals
    }

    /// The signals of `rows` as they are.
    pub fn read_clean(&mut self, cells: &Cells, rows: &[u32]) -> Vec<Signals> {
        self.read_all(cells, rows, &mut Noise::UNUSED.clone(), |_| Corruption::default())
    }
}
