//! The values of Arrow's types, as numbers and as the text that JSON or CSV would have for them.

use std::fmt::Display;
use std::io::Write;

use arrow_array::cast::AsArray;
use arrow_array::temporal_conversions::{as_date, as_datetime, as_time};
use arrow_array::types::*;
use arrow_array::{Array, PrimitiveArray, downcast_integer_array, downcast_temporal_array};
use arrow_buffer::ScalarBuffer;
use arrow_schema::{DataType, TimeUnit};

use crate::table::blanks::UNSET;
use crate::table::limits::LONGEST_LINE;
use dbso_common::text::hex;

const SECONDS_IN_DAY: f64 = 86_400.0;

/// Whether [`spell`] knows the values of this type.
pub(super) fn is_readable(kind: &DataType) -> bool {
    use DataType::*;
    match kind {
        List(item) | LargeList(item) | FixedSizeList(item, _) | Map(item, _) => {
            is_readable(item.data_type())
        }
        Struct(fields) => fields.iter().all(|field| is_readable(field.data_type())),
        Dictionary(_, values) => is_readable(values),
        Union(..) | RunEndEncoded(..) | ListView(_) | LargeListView(_) => false,
        _ => true,
    }
}

/// The values of an array of numbers, or of times or durations in seconds. A null is NaN.
pub(super) fn numbers(array: &dyn Array) -> Option<ScalarBuffer<f64>> {
    let per_second = |unit: &TimeUnit| match unit {
        TimeUnit::Second => 1.0,
        TimeUnit::Millisecond => 1e3,
        TimeUnit::Microsecond => 1e6,
        TimeUnit::Nanosecond => 1e9,
    };
    let counts = |unit: f64| {
        let data = array.to_data();
        let seconds = |count: f64| count / unit;
        let length = array.len();
        match array.data_type().primitive_width() {
            Some(4) => data.buffer::<i32>(0)[..length].iter().map(|&n| seconds(n.into())).collect(),
            _ => data.buffer::<i64>(0)[..length].iter().map(|&n| seconds(n as f64)).collect(),
        }
    };
    let mut values: Vec<f64> = downcast_integer_array!(
        array => array.values().iter().map(|&value| value as f64).collect(),
        DataType::Float64 => array.as_primitive::<Float64Type>().values().to_vec(),
        DataType::Float32 => widened::<Float32Type>(array),
        DataType::Float16 => widened::<Float16Type>(array),
        DataType::Decimal32(..) => decimals::<Decimal32Type>(array),
        DataType::Decimal64(..) => decimals::<Decimal64Type>(array),
        DataType::Decimal128(..) => decimals::<Decimal128Type>(array),
        DataType::Decimal256(..) => decimals::<Decimal256Type>(array),
        DataType::Date32 => {
            let days = array.as_primitive::<Date32Type>().values();
            days.iter().map(|&days| f64::from(days) * SECONDS_IN_DAY).collect()
        }
        DataType::Date64 => counts(per_second(&TimeUnit::Millisecond)),
        DataType::Duration(unit)
        | DataType::Timestamp(unit, _)
        | DataType::Time32(unit)
        | DataType::Time64(unit) => counts(per_second(unit)),
        _ => return None,
    );
    if let Some(nulls) = array.nulls() {
        for (value, _) in values.iter_mut().zip(nulls).filter(|&(_, valid)| !valid) {
            *value = f64::NAN;
        }
    }
    Some(values.into())
}

fn widened<T: ArrowPrimitiveType<Native: Into<f64>>>(array: &dyn Array) -> Vec<f64> {
    array.as_primitive::<T>().values().iter().map(|&value| value.into()).collect()
}

/// By way of their digits, so that they round as the same numbers do in text.
fn decimals<T: DecimalType<Native: Display>>(array: &dyn Array) -> Vec<f64> {
    let array = array.as_primitive::<T>();
    let exponent = -i32::from(array.scale());
    let mut text = Vec::new();
    let value = |digits: &T::Native| {
        text.clear();
        show(&mut text, format_args!("{digits}e{exponent}"));
        fast_float2::parse(&text).expect("digits and an exponent are a number")
    };
    array.values().iter().map(value).collect()
}

fn show(out: &mut Vec<u8>, value: impl Display) {
    write!(out, "{value}").expect("a vector takes any bytes");
}

/// Appends the value in `row` as a cell. Items are joined by commas, as those of JSON are.
pub(in crate::table) fn spell(array: &dyn Array, row: usize, out: &mut Vec<u8>) {
    use DataType::*;
    if array.is_null(row) {
        return out.extend(UNSET.as_bytes());
    }
    downcast_integer_array!(
        array => out.extend(itoa::Buffer::new().format(array.value(row)).as_bytes()),
        Boolean => show(out, array.as_boolean().value(row)),
        Float16 => show(out, array.as_primitive::<Float16Type>().value(row)),
        Float32 => show(out, array.as_primitive::<Float32Type>().value(row)),
        Float64 => show(out, array.as_primitive::<Float64Type>().value(row)),
        Decimal32(..) => show(out, array.as_primitive::<Decimal32Type>().value_as_string(row)),
        Decimal64(..) => show(out, array.as_primitive::<Decimal64Type>().value_as_string(row)),
        Decimal128(..) => show(out, array.as_primitive::<Decimal128Type>().value_as_string(row)),
        Decimal256(..) => show(out, array.as_primitive::<Decimal256Type>().value_as_string(row)),
        Date32 | Date64 | Time32(_) | Time64(_) | Timestamp(..) | Duration(_) => {
            spell_time(array, row, out)
        }
        Utf8 => out.extend(array.as_string::<i32>().value(row).as_bytes()),
        LargeUtf8 => out.extend(array.as_string::<i64>().value(row).as_bytes()),
        Utf8View => out.extend(array.as_string_view().value(row).as_bytes()),
        Binary => out.extend(array.as_binary::<i32>().value(row)),
        LargeBinary => out.extend(array.as_binary::<i64>().value(row)),
        BinaryView => out.extend(array.as_binary_view().value(row)),
        FixedSizeBinary(_) => show(out, hex(array.as_fixed_size_binary().value(row))),
        List(_) => spell_items(&array.as_list::<i32>().value(row), out),
        LargeList(_) => spell_items(&array.as_list::<i64>().value(row), out),
        FixedSizeList(..) => spell_items(&array.as_fixed_size_list().value(row), out),
        Map(..) => spell_items(&array.as_map().value(row), out),
        Struct(fields) => {
            let mut members: Vec<_> = fields.iter().zip(array.as_struct().columns()).collect();
            members.sort_by_key(|(field, _)| field.name());
            join(members.into_iter().map(|(_, member)| (member.as_ref(), row)), out);
        }
        Dictionary(..) => {
            let entry = array.slice(row, 1);
            let entry = entry.as_any_dictionary();
            spell(entry.values(), entry.normalized_keys()[0], out);
        }
        // An interval of months and days has no length in seconds, so it is only told from others.
        Interval(_) => {
            let data = array.slice(row, 1).to_data();
            show(out, hex(&data.buffers()[0]));
        }
        _ => out.extend(UNSET.as_bytes()),
    )
}

fn spell_items(items: &dyn Array, out: &mut Vec<u8>) {
    join((0..items.len()).map(|item| (items, item)), out);
}

/// Stops past the limit on a line, as a small file can repeat one long value without end.
fn join<'a>(values: impl Iterator<Item = (&'a dyn Array, usize)>, out: &mut Vec<u8>) {
    for (index, (array, row)) in values.enumerate() {
        if out.len() > LONGEST_LINE {
            return;
        }
        out.extend((index > 0).then_some(b','));
        spell(array, row, out);
    }
}

/// In ISO 8601, with a time that has a zone in UTC. A duration, or a time beyond the calendar, is
/// its seconds.
fn spell_time(array: &dyn Array, row: usize, out: &mut Vec<u8>) {
    fn iso<T: ArrowPrimitiveType<Native: Into<i64>>>(
        array: &PrimitiveArray<T>,
        row: usize,
    ) -> Option<String> {
        let count = array.value(row).into();
        Some(match array.data_type() {
            DataType::Timestamp(_, None) => format!("{:?}", as_datetime::<T>(count)?),
            DataType::Timestamp(_, Some(_)) => format!("{:?}Z", as_datetime::<T>(count)?),
            DataType::Date32 | DataType::Date64 => as_date::<T>(count)?.to_string(),
            _ => as_time::<T>(count)?.to_string(),
        })
    }
    match downcast_temporal_array!(array => iso(array, row), _ => None) {
        Some(text) => out.extend(text.as_bytes()),
        None => show(out, numbers(&array.slice(row, 1)).map_or(f64::NAN, |seconds| seconds[0])),
    }
}
