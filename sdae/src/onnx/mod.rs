//! A model as one ONNX graph, from raw columns to score and verdict. It mirrors `signals` and
//! `calibration`, and a test holds it against `detect`.

mod columns;
mod graph;
mod wire;

use std::collections::HashSet;
use std::f32::consts::LOG10_2;

use prost::Message;

use self::columns::{Expanded, expand};
use self::graph::{Graph, Value, unused};
use self::wire::{Attribute, DataType, OperatorSet, Property};
use crate::Model;
use crate::calibration::{Stratum, Surprise};
use crate::signals::{Classifier, Guard, NOISE_FLOOR, NORMAL_MEDIAN};
use dbso_network::kernels::{PiecewiseLinear, SIGMOID_LIMIT};
use dbso_network::layer::Layer;

/// The first operator set with `RegexFullMatch`, and the file version that goes with it.
const OPSET: i64 = 20;
const IR_VERSION: i64 = 9;
const OUTPUTS: [&str; 2] = ["score", "verdict"];

impl Model {
    /// The ONNX file of this model.
    ///
    /// It has an input for each column, under the column's name: floats with NaN for a blank, or
    /// strings. Its outputs are `score` and `verdict`. Each row is scored by itself, so a model
    /// with a [`window`](Self::window) leaves the smoothing to the caller.
    pub fn to_onnx(&self) -> Vec<u8> {
        let columns = self.encoder().columns();
        let outputs = HashSet::from(OUTPUTS.map(str::to_owned));
        let mut taken = &outputs | &columns.iter().map(|column| column.name.clone()).collect();
        let names = columns.iter().map(|column| match &column.name {
            name if name.is_empty() || outputs.contains(name) => unused(name.clone(), &taken),
            name => name.clone(),
        });
        let names: Vec<_> = names.collect();
        taken.extend(names.iter().cloned());

        let graph = Graph::new(taken);
        let score = self.score(&expand(&graph, columns, &names)).cast(DataType::Float);
        let threshold = graph.number(self.threshold()).cast(DataType::Float);
        let words = [graph.text("attack"), graph.text("normal")];
        let verdict = score.op("GreaterOrEqual", &[threshold]).op("Where", &words);
        graph.output(OUTPUTS[0], DataType::Float, score);
        graph.output(OUTPUTS[1], DataType::String, verdict);

        let property = |key: &str, value: String| Property { key: key.to_owned(), value };
        let model = wire::Model {
            ir_version: IR_VERSION,
            producer_name: "dbso".to_owned(),
            graph: graph.finish("detector"),
            opset_import: vec![OperatorSet { domain: String::new(), version: OPSET }],
            metadata_props: vec![
                property("threshold", self.threshold().to_string()),
                property("window", self.window().to_string()),
            ],
        };
        model.encode_to_vec()
    }

    fn score<'a>(&self, rows: &Expanded<'a>) -> Value<'a> {
        let graph = rows.inputs.graph;
        let inputs = |layers: &[Layer]| match layers[0].inputs() > self.layout.inputs() {
            true => Value::side_by_side(&[rows.inputs, rows.flags]),
            false => rows.inputs,
        };
        let classifier = self.networks.classifier.as_ref();
        let odds = classifier.map(|net| log_odds(net, inputs(&net.layers)));
        let (Some(guard), Some(merger)) =
            (&self.networks.guard, &self.description.thresholds.merger)
        else {
            return odds.expect("a model without a guard has a classifier");
        };
        let allowance = f32::from(self.networks.allows_for_noise(&self.layout));
        let (novelty, noise) = novelty(guard, inputs(&guard.layers), rows.target, allowance);
        let fields = self.layout.fields();
        let shares =
            fields.iter().map(|(field, _)| f32::from(!field.unset_input) / fields.len() as f32);
        let blank = (rows.flags * graph.list(&shares.collect::<Vec<_>>())).reduce("ReduceSum");

        let part = |of: &dyn Fn(&Stratum) -> Value<'a>| {
            let quiet = interpolate(&merger.blank, blank, 0.0, of(&merger.clean), of);
            interpolate(&merger.noisy, noise, merger.clean.at, quiet, of)
        };
        let by_guard = part(&|stratum| surprise(&stratum.guard, novelty) + stratum.offsets[1]);
        let Some(odds) = odds else { return by_guard };
        part(&|stratum| surprise(&stratum.classifier, odds) + stratum.offsets[0])
            .op("Max", &[by_guard])
    }
}

fn sums<'a>(input: Value<'a>, layer: &Layer) -> Value<'a> {
    let weights = input.graph.numbers(&[layer.inputs(), layer.outputs()], &layer.weights);
    input.op("MatMul", &[weights]) + input.graph.list(&layer.bias)
}

fn sigmoid(sums: Value) -> Value {
    sums.clip(-SIGMOID_LIMIT, SIGMOID_LIMIT).op("Sigmoid", &[])
}

fn encode<'a>(input: Value<'a>, layers: &[Layer]) -> Value<'a> {
    layers.iter().fold(input, |below, layer| sigmoid(sums(below, layer)))
}

fn log_odds<'a>(Classifier { layers, .. }: &Classifier, input: Value<'a>) -> Value<'a> {
    let head = &layers[layers.len() - 1];
    let logits = sums(encode(input, &layers[..layers.len() - 1]), head);
    logits.columns(1, head.outputs() as i64).reduce("ReduceLogSumExp") - logits.columns(0, 1)
}

/// The guard's signal and the noise level, which is multiplied by `allowance`.
fn novelty<'a>(
    guard: &Guard,
    input: Value<'a>,
    target: Value<'a>,
    allowance: f32,
) -> (Value<'a>, Value<'a>) {
    let graph = input.graph;
    let rebuilt = guard.layers.iter().rev().fold(encode(input, &guard.layers), |above, layer| {
        let shape = [layer.decoder_bias.len(), layer.outputs()];
        let weights = graph.numbers(&shape, &layer.weights[..shape[0] * shape[1]]);
        sigmoid(
            above.op("MatMul", &[weights.op("Transpose", &[])]) + graph.list(&layer.decoder_bias),
        )
    });
    let (blank, residuals) = (target.op("IsNaN", &[]), (rebuilt - target).op("Abs", &[]));
    let known = blank.op("Not", &[]).count();
    let sorted = residuals.unless(blank, f32::MAX).sorted(guard.gains.len());
    let middle = (known / 2.0).cast(DataType::Int64);
    let median = sorted.op_with("GatherElements", &[middle], vec![Attribute::int("axis", 1)]);
    let noise = median * known.clip(0.0, 1.0) * allowance / NORMAL_MEDIAN;
    let above = (residuals.unless(blank, 0.0) - noise * NOISE_FLOOR) * graph.list(&guard.gains);
    (above.clip(0.0, f32::MAX).reduce("ReduceSumSquare").op("Sqrt", &[]), noise)
}

fn surprise<'a>(surprise: &Surprise, signal: Value<'a>) -> Value<'a> {
    let steps = (0..Surprise::KNOTS).map(|knot| knot as f32).collect();
    let line = PiecewiseLinear::new(surprise.0.to_vec(), steps).expect("the knots rise");
    let beyond = (signal - surprise.0[Surprise::KNOTS - 1]) / surprise.tail_step();
    let bent = (beyond.clip(0.0, Surprise::MOST_BEYOND) * 2.0 + 1.0).op("Sqrt", &[]) - 1.0;
    (signal.interpolate(&line) + bent) * LOG10_2
}

fn interpolate<'a>(
    strata: &[Stratum],
    level: Value<'a>,
    foot: f32,
    ground: Value<'a>,
    of: &dyn Fn(&Stratum) -> Value<'a>,
) -> Value<'a> {
    let step = |(from, lower): (f32, Value<'a>), stratum: &Stratum| {
        (
            stratum.at,
            lower + ((level - from) / (stratum.at - from)).clip(0.0, 1.0) * (of(stratum) - lower),
        )
    };
    strata.iter().fold((foot, ground), step).1
}
