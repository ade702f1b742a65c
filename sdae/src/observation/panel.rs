//! The views of one panel of rows.

use dbso_network::kernels::{InstructionSet, Panel, ROWS, Strip};
use dbso_network::layer::Layer;
use dbso_network::loader::{Loader, Target};
use dbso_network::{Cells, Layout};
use serde::{Deserialize, Serialize};

use super::autoencoder::Autoencoder;
use super::bounds::Bounds;
use super::denoiser::Denoiser;
use super::gauge::{NoiseGauge, Residuals};
use crate::graph::wire::DataType;
use crate::graph::{Expanded, Value};

/// What is done to a row before any term sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preprocessing {
    pub bounds: Bounds,
    /// Without one, whatever moves the readings counts as novel.
    pub gauge: Option<NoiseGauge>,
    pub denoiser: Option<Denoiser>,
}

impl Preprocessing {
    pub fn suits(&self, layout: &Layout) -> bool {
        let is_sound = |gauge: &NoiseGauge| match &gauge.residuals {
            Residuals::Autoencoder => true,
            Residuals::Binary(inputs) => {
                inputs.iter().max().is_some_and(|&last| last < layout.inputs())
            }
        };
        self.bounds.suit(layout)
            && self.gauge.iter().all(is_sound)
            && self.denoiser.iter().all(|denoiser| denoiser.suits(layout.inputs()))
    }

    /// The noise level up to which a row is clean.
    pub fn quiet(&self) -> f32 {
        self.gauge.as_ref().map_or(0.0, |gauge| gauge.quiet)
    }
}

pub struct Observation<'a> {
    set: InstructionSet,
    layout: &'a Layout,
    preprocessing: &'a Preprocessing,
    autoencoder: Option<Autoencoder<'a>>,
    /// Its `inputs` are clipped, with blanks as 0. Its `target` is neither.
    pub loader: Loader<'a>,
    /// The lanes that hold rows.
    pub rows: usize,
    /// The standard deviation of the noise that each row seems to carry.
    pub noise: Strip,
    /// Noisy rows are denoised, as they are by default.
    pub is_denoising: bool,
    is_denoised: bool,
    denoised_inputs: Panel,
    denoised_target: Vec<Strip>,
    room: Vec<Strip>,
    /// Each column as it was read, or none if no baseline has shifted any.
    unshifted: Vec<Strip>,
}

/// The same as parts of a graph.
pub struct ObservationGraph<'g> {
    pub seen: Expanded<'g>,
    pub noise: Value<'g>,
    pub denoised_inputs: Value<'g>,
    /// With blanks as 0.
    pub denoised_target: Value<'g>,
    pub bounds: Vec<[f32; 2]>,
    inputs: usize,
}

impl<'g> ObservationGraph<'g> {
    /// `inputs`, with the flags of blanks if a network with this `first` layer takes them.
    pub fn flagged(&self, inputs: Value<'g>, first: &Layer) -> Value<'g> {
        match first.inputs() > self.inputs {
            true => Value::side_by_side(&[inputs, self.seen.flags]),
            false => inputs,
        }
    }

    pub fn rebuilt(&self, autoencoder: &Autoencoder) -> Value<'g> {
        autoencoder.graph(self.flagged(self.seen.inputs, &autoencoder.layers[0]))
    }
}

impl<'a> Observation<'a> {
    /// For networks of this many input `units`. An `autoencoder` belongs to a guard, without which
    /// only the inputs are needed.
    pub fn new(
        set: InstructionSet,
        layout: &'a Layout,
        units: usize,
        preprocessing: &'a Preprocessing,
        autoencoder: Option<&'a [Layer]>,
    ) -> Self {
        let wanted = if autoencoder.is_some() { Target::AsSeen } else { Target::None };
        let mut loader = Loader::new(set, layout, units, wanted);
        loader.ceilings = preprocessing.bounds.ceilings();
        Self {
            set,
            layout,
            preprocessing,
            autoencoder: autoencoder.map(|layers| Autoencoder::new(set, layers)),
            loader,
            rows: 0,
            noise: Strip::ZERO,
            is_denoising: true,
            is_denoised: false,
            denoised_inputs: Panel::new(0),
            denoised_target: Vec::new(),
            room: Vec::new(),
            unshifted: Vec::new(),
        }
    }

    /// Takes in the same `rows` as they were before a baseline shifted them, if one did.
    pub fn load_unshifted(&mut self, cells: Option<&Cells>, rows: &[u32]) {
        self.unshifted.resize(cells.map_or(0, Cells::width), Strip::ZERO);
        cells.inspect(|cells| self.set.gather(&mut self.unshifted, cells, rows));
    }

    /// The scaled numbers of a `column` as they were read.
    pub fn as_read(&self, column: usize) -> &Strip {
        self.unshifted
            .get(column)
            .unwrap_or(&self.loader.target[self.layout.fields()[column].1.start])
    }

    /// Takes in the first `rows` of the loader.
    pub fn observe(&mut self, rows: usize) {
        self.rows = rows;
        self.noise = self.measure_noise();
        let is_noisy: [bool; ROWS] = std::array::from_fn(|lane| self.is_noisy(lane));
        let denoiser = self
            .preprocessing
            .denoiser
            .as_ref()
            .filter(|_| self.is_denoising && is_noisy.contains(&true));
        self.is_denoised = denoiser.is_some();
        let Some(denoiser) = denoiser else { return };
        self.denoised_inputs.clone_from(&self.loader.inputs);
        self.loader.target[..].clone_into(&mut self.denoised_target);
        for (input, target) in self.denoised_target.iter_mut().enumerate() {
            let bounds = self.preprocessing.bounds.0[input];
            let estimate = denoiser.estimate(self.set, input, target, bounds, &self.noise);
            let inputs = &mut self.denoised_inputs[input];
            for lane in (0..rows).filter(|&lane| is_noisy[lane]) {
                let is_blank = target.0[lane].is_nan();
                target.0[lane] = if is_blank { f32::NAN } else { estimate.0[lane] };
                inputs.0[lane] = if is_blank { 0.0 } else { estimate.0[lane].clamp(0.0, 1.0) };
            }
        }
        self.set.find_live(&mut self.denoised_inputs);
    }

    pub fn bounds(&self) -> &Bounds {
        &self.preprocessing.bounds
    }

    pub fn is_noisy(&self, lane: usize) -> bool {
        lane < self.rows && self.noise.0[lane] > self.preprocessing.quiet()
    }

    /// The loader's inputs, with an estimate in place of each noisy row.
    pub fn denoised_inputs(&self) -> &Panel {
        if self.is_denoised { &self.denoised_inputs } else { &self.loader.inputs }
    }

    /// The same for its target.
    pub fn denoised_target(&self) -> &[Strip] {
        if self.is_denoised { &self.denoised_target } else { &self.loader.target }
    }

    fn measure_noise(&mut self) -> Strip {
        let Self { set, preprocessing, loader, room, .. } = self;
        let (Some(gauge), Some(autoencoder)) = (&preprocessing.gauge, &mut self.autoencoder) else {
            return Strip::ZERO;
        };
        match &gauge.residuals {
            Residuals::Autoencoder => {
                let residuals = autoencoder.residuals(&loader.inputs, &loader.target);
                preprocessing.bounds.level_residuals(residuals, &loader.target);
                gauge.level(*set, residuals)
            }
            Residuals::Binary(inputs) => {
                let off =
                    |&input: &usize| loader.target[input].map(|x| if x == 1.0 { 0.0 } else { x });
                room.clear();
                room.extend(inputs.iter().map(off));
                gauge.level(*set, room)
            }
        }
    }

    pub fn graph<'g>(&self, mut seen: Expanded<'g>) -> ObservationGraph<'g> {
        let (graph, inputs) = (seen.inputs.graph, self.layout.inputs());
        let Preprocessing { bounds, gauge, denoiser } = self.preprocessing;
        let ceilings = bounds.0.iter().map(|[_, high]| [0.0, high.clamp(0.0, 1.0)]);
        seen.inputs = seen.inputs.within(&Vec::from_iter(ceilings));
        let (is_blank, target) = (seen.target.op("IsNaN", &[]), seen.target.or_zero());
        let mut view = ObservationGraph {
            noise: seen.flags.pick([0]) * 0.0,
            denoised_inputs: seen.inputs,
            denoised_target: target,
            bounds: bounds.0.clone(),
            seen,
            inputs,
        };
        let (Some(gauge), Some(autoencoder)) = (gauge, &self.autoencoder) else { return view };
        view.noise = match &gauge.residuals {
            Residuals::Autoencoder => {
                let residuals = bounds.level_residuals_graph(
                    view.rebuilt(autoencoder) - target,
                    target,
                    is_blank,
                );
                gauge.graph(residuals.unless(is_blank, f32::NAN), inputs)
            }
            Residuals::Binary(inputs) => {
                let seen = view.seen.target.pick(inputs.iter().copied());
                let one = graph.number(1.0).cast(DataType::Float);
                let is_one = seen.cast(DataType::Float).op("Equal", &[one]);
                gauge.graph(seen.unless(is_one, 0.0), inputs.len())
            }
        };
        if let Some(denoiser) = denoiser {
            let is_noisy = view.noise.exceeds(graph.number(gauge.quiet));
            let estimate = denoiser.graph(target, &bounds.0, view.noise).unless(is_blank, 0.0);
            view.denoised_inputs = view.seen.inputs.or_where(is_noisy, estimate.clip(0.0, 1.0));
            view.denoised_target = target.or_where(is_noisy, estimate);
        }
        view
    }
}
