//! Line charts as SVG.

use plotters::prelude::*;

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
const COLOURS: [RGBColor; 6] = [
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(213, 94, 0),
    RGBColor(0, 114, 178),
];

/// A line's name, and its rate at each `x` from 0 on.
pub type Line = (String, Vec<(f64, f64)>);

/// The rates are drawn in percent.
pub fn line_chart(x_label: &str, y_label: &str, lines: &[Line]) -> String {
    let mut svg = String::new();
    draw(&mut svg, x_label, y_label, lines).expect("drawing into a string cannot fail");
    svg
}

fn draw(
    svg: &mut String,
    x_label: &str,
    y_label: &str,
    lines: &[Line],
) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
    let points = || lines.iter().flat_map(|(_, points)| points);
    let right = points().map(|point| point.0).fold(0.1, f64::max);
    let low = points().map(|point| 100.0 * point.1).fold(100.0, f64::min);
    let high = points().map(|point| 100.0 * point.1).fold(low, f64::max);

    let page = SVGBackend::with_string(svg, (760, 440)).into_drawing_area();
    page.fill(&WHITE)?;
    let (plot, legend) = page.split_horizontally(640);
    let mut chart = ChartBuilder::on(&plot)
        .margin(20)
        .x_label_area_size(45)
        .y_label_area_size(55)
        .build_cartesian_2d(0.0..right, (low - 1.0).max(0.0)..(high + 1.0).min(100.0))?;
    let font = ("sans-serif", 16);
    let mut axes = chart.configure_mesh();
    axes.max_light_lines(0)
        .label_style(font)
        .x_desc(x_label)
        .y_desc(format!("{y_label}, %"))
        .draw()?;
    for (index, ((name, points), colour)) in lines.iter().zip(COLOURS).enumerate() {
        let points = points.iter().map(|&(x, rate)| (x, 100.0 * rate));
        chart
            .draw_series(LineSeries::new(points, colour.filled().stroke_width(2)).point_size(3))?;
        let top = 30 + 24 * index as i32;
        legend.draw(&PathElement::new([(0, top), (24, top)], colour.stroke_width(3)))?;
        legend.draw(&Text::new(name.as_str(), (32, top - 6), font))?;
    }
    page.present()
}
