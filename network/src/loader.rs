//! Brings 64 rows at a time from their cells to a network's inputs, with faults on the way.

use crate::{Cells, Layout};

use crate::kernels::{InstructionSet, Noise, Panel, Strip, View};

/// Each row's level of each fault.
#[derive(Clone, Copy, Default)]
pub struct Corruption {
    /// The chance that a cell is blanked.
    pub blank: Option<Strip>,
    /// The standard deviation of Gaussian noise on every input.
    pub deviation: Option<Strip>,
}

/// What a reconstruction is compared with.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    None,
    /// The row before its corruption, for learning to undo them.
    Clean,
    /// The row with its corruption, which is all that a detector has.
    AsSeen,
}

pub struct Loader<'a> {
    set: InstructionSet,
    layout: &'a Layout,
    wanted: Target,
    pub cells: Vec<Strip>,
    pub inputs: Panel,
    pub target: Panel,
    /// Inputs that are clipped below 1, each with its highest value.
    pub ceilings: Vec<(usize, f32)>,
}

impl<'a> Loader<'a> {
    /// `units` is the number of the layout's inputs, plus its columns if blanks are flagged.
    pub fn new(set: InstructionSet, layout: &'a Layout, units: usize, wanted: Target) -> Self {
        Self {
            set,
            layout,
            wanted,
            cells: vec![Strip::ZERO; layout.fields().len()],
            inputs: Panel::new(units),
            target: Panel::new(if wanted == Target::None { 0 } else { layout.inputs() }),
            ceilings: Vec::new(),
        }
    }

    pub fn load(
        &mut self,
        cells: &Cells,
        rows: &[u32],
        corruption: &Corruption,
        noise: &mut Noise,
    ) {
        self.set.gather(&mut self.cells, cells, rows);
        self.expand(corruption, noise);
    }

    /// Brings the rows in `self.cells` to the inputs.
    pub fn expand(&mut self, corruption: &Corruption, noise: &mut Noise) {
        let (set, layout) = (self.set, self.layout);
        if self.wanted == Target::Clean {
            set.expand(&mut self.target, &self.cells, layout, View::Target);
        }
        if let Some(chance) = &corruption.blank {
            set.blank(&mut self.cells, chance, noise);
        }
        set.expand(&mut self.inputs, &self.cells, layout, View::Input);
        for &(input, ceiling) in &self.ceilings {
            self.inputs[input] = self.inputs[input].map(|value| value.min(ceiling));
        }
        let mut noisy_target: &mut [Strip] = &mut [];
        if self.wanted == Target::AsSeen {
            set.expand(&mut self.target, &self.cells, layout, View::Target);
            noisy_target = &mut self.target;
        }
        if let Some(deviation) = &corruption.deviation {
            set.add_noise(&mut self.inputs, noisy_target, layout.inputs(), deviation, noise);
        }
    }
}
