//! Follows a whole table that is held in memory, as `detect` would follow its rows.

use dbso_data::series::Place;
use dbso_network::Cells;
use dbso_network::kernels::InstructionSet;

use super::levels::Settled;
use super::{Change, Histories, Levels};
use crate::{Assessment, Detector, Model};

pub struct Followed {
    /// For each row, as its verdict rests on it.
    pub assessments: Vec<Assessment>,
    /// The raw cells less their baselines, if any has moved.
    pub shifted: Option<Cells>,
    pub changes: Vec<(usize, Change)>,
    /// What was taken off each row's score, if the model follows its baseline.
    pub floors: Vec<f32>,
}

impl Followed {
    /// For raw `cells` with these `places`.
    pub fn of(set: InstructionSet, model: &Model, cells: &Cells, places: &[Place]) -> Self {
        let plan = Histories::default().plan(set, model, cells, places.to_vec());
        let mut assessments = Detector::on(set, model).assess_planned(cells.clone(), &plan, &[]);
        let Settled { changes, floors } =
            Levels::default().settle(model, model.window(), &plan, &mut assessments);
        Self { assessments, shifted: plan.shifted(cells), changes, floors }
    }
}
