//! Builds an ONNX graph from expressions.
//!
//! Values are matrices with a row for each row of data. They hold doubles, since the gap between
//! two knots of a scale can overflow a float.

mod columns;
mod series;
pub mod wire;

use std::cell::RefCell;
use std::collections::HashSet;
use std::ops::{Add, Div, Mul, Sub};

use dbso_network::kernels::{Activation, PiecewiseLinear, SIGMOID_LIMIT};
use dbso_network::layer::Layer;

pub use self::columns::{Expanded, expand};
pub use self::series::{Series, sum_before};
use self::wire::{Attribute, DataType, Node, Tensor, ValueInfo};

#[derive(Default)]
pub struct Graph {
    wire: RefCell<wire::Graph>,
    names: RefCell<Vec<String>>,
    /// The names of the inputs and outputs, which no inner value may take.
    reserved: HashSet<String>,
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub graph: &'a Graph,
    index: usize,
}

impl Graph {
    pub fn new(reserved: HashSet<String>) -> Self {
        Self { reserved, ..Self::default() }
    }

    pub fn finish(self, name: &str) -> wire::Graph {
        let mut graph = self.wire.into_inner();
        // Runtimes warn of constants that nothing uses.
        let used: HashSet<_> = graph.node.iter().flat_map(|node| &node.input).collect();
        graph.initializer.retain(|tensor| used.contains(&tensor.name));
        wire::Graph { name: name.to_owned(), ..graph }
    }

    fn named(&self, name: String) -> Value<'_> {
        let mut names = self.names.borrow_mut();
        names.push(name);
        Value { graph: self, index: names.len() - 1 }
    }

    fn fresh(&self) -> Value<'_> {
        self.named(unused(format!("v{}", self.names.borrow().len()), &self.reserved))
    }

    pub fn input(&self, name: &str, element: DataType) -> Value<'_> {
        self.wire.borrow_mut().input.push(ValueInfo::column(name.to_owned(), element));
        self.named(name.to_owned()).op("Unsqueeze", &[self.ints(&[1])])
    }

    pub fn output(&self, name: &str, element: DataType, value: Value) {
        self.wire.borrow_mut().output.push(ValueInfo::column(name.to_owned(), element));
        self.node("Squeeze", &[value, self.ints(&[1])], &[self.named(name.to_owned())], Vec::new());
    }

    fn node(&self, op: &str, inputs: &[Value], outputs: &[Value], attribute: Vec<Attribute>) {
        let names = |values: &[Value]| values.iter().map(|value| value.name()).collect();
        let node =
            Node { input: names(inputs), output: names(outputs), op_type: op.into(), attribute };
        self.wire.borrow_mut().node.push(node);
    }

    fn constant(&self, element: DataType, shape: &[usize], data: Tensor) -> Value<'_> {
        let (value, dims) = (self.fresh(), shape.iter().map(|&size| size as i64).collect());
        let tensor = Tensor { name: value.name(), data_type: element as i32, dims, ..data };
        self.wire.borrow_mut().initializer.push(tensor);
        value
    }

    pub fn numbers(&self, shape: &[usize], values: &[impl Into<f64> + Copy]) -> Value<'_> {
        let double_data = values.iter().map(|&value| value.into()).collect();
        self.constant(DataType::Double, shape, Tensor { double_data, ..Tensor::default() })
    }

    pub fn list(&self, values: &[impl Into<f64> + Copy]) -> Value<'_> {
        self.numbers(&[values.len()], values)
    }

    pub fn number(&self, value: f32) -> Value<'_> {
        self.numbers(&[], &[value])
    }

    pub fn ints(&self, values: &[i64]) -> Value<'_> {
        let data = Tensor { int64_data: values.to_vec(), ..Tensor::default() };
        self.constant(DataType::Int64, &[values.len()], data)
    }

    pub fn text(&self, text: &str) -> Value<'_> {
        let data = Tensor { string_data: vec![text.to_owned()], ..Tensor::default() };
        self.constant(DataType::String, &[], data)
    }
}

/// `name`, with underscores added until it is not `taken`.
pub fn unused(mut name: String, taken: &HashSet<String>) -> String {
    while name.is_empty() || taken.contains(&name) {
        name.push('_');
    }
    name
}

impl<'a> Value<'a> {
    fn name(self) -> String {
        self.graph.names.borrow()[self.index].clone()
    }

    pub fn op_with(self, op: &str, others: &[Value], attributes: Vec<Attribute>) -> Self {
        let output = self.graph.fresh();
        self.graph.node(op, &[&[self], others].concat(), &[output], attributes);
        output
    }

    pub fn op(self, op: &str, others: &[Value]) -> Self {
        self.op_with(op, others, Vec::new())
    }

    pub fn side_by_side(values: &[Self]) -> Self {
        values[0].op_with("Concat", &values[1..], vec![Attribute::int("axis", 1)])
    }

    pub fn cast(self, to: DataType) -> Self {
        self.op_with("Cast", &[], vec![Attribute::int("to", to as i64)])
    }

    pub fn clip(self, low: f32, high: f32) -> Self {
        self.op("Clip", &[self.graph.number(low), self.graph.number(high)])
    }

    /// One of the `Reduce` operators along each row.
    pub fn reduce(self, op: &str) -> Self {
        self.op(op, &[self.graph.ints(&[1])])
    }

    /// How many of each row's truths hold.
    pub fn count(self) -> Self {
        self.cast(DataType::Double).reduce("ReduceSum")
    }

    pub fn columns(self, start: i64, end: i64) -> Self {
        self.op("Slice", &[start, end, 1].map(|bound| self.graph.ints(&[bound])))
    }

    /// The columns at these `indices`.
    pub fn pick(self, indices: impl IntoIterator<Item = usize>) -> Self {
        let indices = Vec::from_iter(indices.into_iter().map(|index| index as i64));
        self.op_with("Gather", &[self.graph.ints(&indices)], vec![Attribute::int("axis", 1)])
    }

    /// The rows of a matrix at the `places` that a column holds.
    pub fn rows_at(self, places: Self) -> Self {
        self.op("Gather", &[places.cast(DataType::Int64).op("Squeeze", &[self.graph.ints(&[1])])])
    }

    pub fn at_least(self, least: f32) -> Self {
        self.op("Max", &[self.graph.number(least)])
    }

    /// 1 where this is greater than `other`, and 0 elsewhere.
    pub fn exceeds(self, other: Self) -> Self {
        self.op("Greater", &[other]).cast(DataType::Double)
    }

    /// `W x + b`
    pub fn through(self, layer: &Layer) -> Self {
        let weights = self.graph.numbers(&[layer.inputs(), layer.outputs()], &layer.weights);
        self.op("MatMul", &[weights]) + self.graph.list(&layer.bias)
    }

    pub fn activate(self, activation: Activation) -> Self {
        match activation {
            Activation::Sigmoid => self.clip(-SIGMOID_LIMIT, SIGMOID_LIMIT).op("Sigmoid", &[]),
            Activation::Relu => self.at_least(0.0),
        }
    }

    /// `stand_in` where `condition` holds.
    pub fn unless(self, condition: Self, stand_in: f32) -> Self {
        condition.op("Where", &[self.graph.number(stand_in), self])
    }

    /// With blanks as 0.
    pub fn or_zero(self) -> Self {
        self.unless(self.op("IsNaN", &[]), 0.0)
    }

    /// `other` where the column `truth` is 1, and this where it is 0.
    pub fn or_where(self, truth: Self, other: Self) -> Self {
        truth.op("Greater", &[self.graph.number(0.5)]).op("Where", &[other, self])
    }

    /// 1 where this is 0, and 0 where it is 1.
    pub fn negated(self) -> Self {
        self.graph.number(1.0) - self
    }

    /// Each column within its own `bounds`.
    pub fn within(self, bounds: &[[f32; 2]]) -> Self {
        let [lows, highs] = [0, 1]
            .map(|side| self.graph.list(&Vec::from_iter(bounds.iter().map(|ends| ends[side]))));
        self.op("Max", &[lows]).op("Min", &[highs])
    }

    /// Each of the rows, which are `width` long, in rising order.
    pub fn sorted(self, width: usize) -> Self {
        let (graph, rising) = (self.graph, vec![Attribute::int("largest", 0)]);
        let outputs = [graph.fresh(), graph.fresh()];
        graph.node("TopK", &[self, graph.ints(&[width as i64])], &outputs, rising);
        outputs[0]
    }

    /// Each row of a column, put through `line`.
    pub fn interpolate(self, line: &PiecewiseLinear) -> Self {
        let (graph, xs) = (self.graph, line.xs());
        let x = self.clip(xs[0], xs[xs.len() - 1]);
        let xs = graph.list(xs);
        let knot = (x.op("GreaterOrEqual", &[xs]).count() - 1.0).cast(DataType::Int64);
        let at = |list: Self| list.op("Gather", &[knot]);
        at(graph.list(line.ys())) + (x - at(xs)) * at(graph.list(line.slopes()))
    }
}

macro_rules! arithmetic {
    ($($op:ident $method:ident),*) => {$(
        impl $op for Value<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.op(stringify!($op), &[other])
            }
        }

        impl $op<f32> for Value<'_> {
            type Output = Self;

            fn $method(self, other: f32) -> Self {
                self.$method(self.graph.number(other))
            }
        }
    )*};
}

arithmetic!(Add add, Sub sub, Mul mul, Div div);
