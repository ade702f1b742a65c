//! A model as one ONNX graph, from raw columns to score and verdict. Each part of the score draws
//! its own piece, and a test holds the whole against `detect`.

use std::collections::HashSet;

use prost::Message;

use crate::Model;
use crate::graph::wire::{self, DataType, OperatorSet, Property};
use crate::graph::{Graph, expand, unused};
use dbso_network::kernels::InstructionSet;

/// The first operator set with `RegexFullMatch`, and the file version that goes with it.
const OPSET: i64 = 20;
const IR_VERSION: i64 = 9;
const OUTPUTS: [&str; 2] = ["score", "verdict"];

impl Model {
    /// The ONNX file of this model.
    ///
    /// It has an input for each column, under the column's name: floats with NaN for a blank, or
    /// strings. Its outputs are `score` and `verdict`. The rows of a call are one stream, each judged
    /// with the [`history`](Self::history) before it. Smoothing over a [`window`](Self::window) is left
    /// to the caller.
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
        let rows = expand(&graph, self.encoder(), &names);
        let score = self.scorer(InstructionSet::SCALAR).graph(rows).cast(DataType::Float);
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
                property("history", self.history().to_string()),
            ],
        };
        model.encode_to_vec()
    }
}
