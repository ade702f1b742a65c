//! What the rows before a row lead the guard to expect.

use dbso_network::forecast::{Forecast, REGRESSORS, groups};
use dbso_network::kernels::{InstructionSet, Panel, ROWS, Strip, Tensor};
use dbso_network::tape::Tape;

use crate::graph::{Series, Value};

/// A forecast, and the usual size of its errors.
///
/// A coordinate's energy is the logarithm of its mean squared error over the latest rows, plus a
/// floor. It rises when a sensor turns noisy or stops following the others.
#[derive(Clone, Debug, PartialEq)]
pub struct Dynamics {
    pub history: usize,
    pub forecast: Forecast,
    pub energy_floors: Tensor,
    pub energy_means: Tensor,
    /// The inverse of each energy's spread.
    pub energy_gains: Tensor,
}

/// An energy is at most `FADING` times that of this many rows, so it falls once a disturbance is over.
const FADING_ROWS: usize = 3;

impl Dynamics {
    pub const FADING: f32 = 3.0;

    /// The rows that the forecast looks back over. The energy has the rest of the `history`.
    pub fn forecast_span(history: usize) -> usize {
        (2 * history / 3).max(1)
    }

    /// The rows that an energy covers, the present one included, and the few that let it fade.
    pub fn energy_spans(&self) -> [usize; 2] {
        let rows = self.history - self.forecast.span + 1;
        [rows, rows.min(FADING_ROWS)]
    }
}

/// The past of one stream. Its first rows have no forecast, so their errors are blank.
pub struct Past<'a> {
    dynamics: &'a Dynamics,
    /// The rows of the stream so far.
    rows: usize,
    /// The coordinates with their blanks filled in.
    pub values: Tape,
    /// 0 where a coordinate is known, and NaN where it is blank.
    blanks: Tape,
    squared_errors: Tape,
    regressors: Vec<Panel>,
    /// For the last panel, each coordinate's energy, and by how many spreads it is above its mean.
    pub energies: Vec<Strip>,
    pub excesses: Vec<Strip>,
}

impl<'a> Past<'a> {
    pub fn new(dynamics: &'a Dynamics) -> Self {
        let size = dynamics.energy_floors.len();
        Self {
            dynamics,
            rows: 0,
            values: Tape::new(size, dynamics.forecast.span),
            blanks: Tape::new(size, 1),
            squared_errors: Tape::new(size, dynamics.energy_spans()[0]),
            regressors: dynamics.forecast.input_panels(),
            energies: vec![Strip::ZERO; size],
            excesses: vec![Strip::ZERO; size],
        }
    }

    pub fn restart(&mut self) {
        self.rows = 0;
    }

    /// Takes in the next `rows`, writes the forecast's `errors`, and returns the 4-norm of the
    /// energies' excesses. An error is blank where its cell is, or the cell above.
    pub fn advance(
        &mut self,
        set: InstructionSet,
        seen: &[Strip],
        filled: &[Strip],
        rows: usize,
        errors: &mut [Strip],
    ) -> Strip {
        let Dynamics { forecast, energy_floors, energy_means, energy_gains, .. } = self.dynamics;
        if self.rows == 0 {
            self.values.restart(|unit| filled[unit].0[0]);
            self.blanks.restart(|_| 0.0);
            self.squared_errors.restart(|_| 0.0);
        }
        self.values.push(filled.iter().copied(), rows);
        self.blanks.push(seen.iter().map(|seen| seen.map(|value| 0.0 * value)), rows);
        forecast.predict(set, &self.values, &mut self.regressors, errors);
        let unforeseen = forecast.span.saturating_sub(self.rows).min(ROWS);
        self.rows = self.rows.saturating_add(rows);
        for (unit, (errors, seen)) in errors.iter_mut().zip(seen).enumerate() {
            let missed = seen.zip(errors, |seen, forecast| seen - forecast);
            *errors = missed.zip(&self.blanks.lagged(unit, 1), |error, blank| error + blank);
            errors.0[..unforeseen].fill(f32::NAN);
        }
        let square = |error: f32| if error.is_nan() { 0.0 } else { error * error };
        self.squared_errors.push(errors.iter().map(|errors| errors.map(square)), rows);

        let mut total = Strip::ZERO;
        for (unit, (energy, excess)) in self.energies.iter_mut().zip(&mut self.excesses).enumerate()
        {
            let [floor, mean, gain] =
                [energy_floors, energy_means, energy_gains].map(|each| each[unit]);
            let [long, short] =
                self.dynamics.energy_spans().map(|rows| self.squared_errors.mean(unit, 0..rows));
            *energy = long.zip(&short, |long, short| long.min(Dynamics::FADING * short) + floor);
            set.ln(energy);
            *excess = energy.map(|energy| ((energy - mean) * gain).max(0.0));
            total =
                total.zip(excess, |total, excess| total + (excess * excess) * (excess * excess));
        }
        total.map(|total| total.sqrt().sqrt())
    }
}

impl Dynamics {
    /// The forecast of each row of `values`, as a graph.
    pub(super) fn forecast_graph<'g>(&self, series: Series<'g>, values: Value<'g>) -> Value<'g> {
        let (span, size) = (self.forecast.span, self.energy_floors.len());
        let regressors = Value::side_by_side(&[
            series.lagged(values, 1),
            series.lagged(values, span.min(2)),
            series.sum_of_previous(values, span) / span as f32,
        ]);
        let forecasts = groups(size).zip(&self.forecast.layers).map(|(units, layer)| {
            regressors
                .pick(units.flat_map(|unit| (0..REGRESSORS).map(move |kind| kind * size + unit)))
                .through(layer)
        });
        Value::side_by_side(&Vec::from_iter(forecasts))
    }

    /// What [`Past::advance`] returns, as a graph.
    pub(super) fn energy_graph<'g>(&self, series: Series<'g>, errors: Value<'g>) -> Value<'g> {
        let (graph, squares) = (errors.graph, errors * errors);
        let [long, short] = self
            .energy_spans()
            .map(|rows| (series.sum_of_previous(squares, rows - 1) + squares) / rows as f32);
        let mean = long.op("Min", &[short * Dynamics::FADING]).at_least(0.0);
        let energies = (mean + graph.list(&self.energy_floors)).op("Log", &[]);
        let excesses = ((energies - graph.list(&self.energy_means))
            * graph.list(&self.energy_gains))
        .at_least(0.0);
        (excesses * excesses).reduce("ReduceSumSquare").op("Sqrt", &[]).op("Sqrt", &[])
    }
}
