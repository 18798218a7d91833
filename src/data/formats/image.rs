//! PNG images: one row per pixel, from the top left.

use super::Sheet;
use crate::data::table::{Cell, Kind, Table};
use crate::data::{Fields, show_word};
use crate::ir::{Column, Type, Word};
use crate::source::Diagnostic;
use png::{BitDepth, ColorType, Transformations};

pub const MAGIC: &[u8] = b"\x89PNG";

pub fn read(table: &mut Table, bytes: &[u8], fields: &Fields) -> Result<(), Diagnostic> {
    let name = table.name().to_string();
    let damaged = |error: png::DecodingError| {
        Diagnostic::new(format!("{name}: it is not a whole PNG image: {error}"))
            .hint("save it again as PNG")
    };
    let mut decoder = png::Decoder::new(std::io::Cursor::new(bytes));
    decoder.set_transformations(Transformations::EXPAND);
    let (width, height) = decoder.read_header_info().map_err(damaged)?.size();
    let pixels = (width as usize).saturating_mul(height as usize);
    table.allow(pixels)?;
    let mut reader = decoder.read_info().map_err(damaged)?;
    // The decoder panics on a palette that is not up to 256 whole colours.
    let palette = reader.info().palette.as_deref().unwrap_or_default();
    if !palette.len().is_multiple_of(3) || palette.len() > 3 * 256 {
        return Err(table.error("its palette is damaged").hint("save it again as PNG"));
    }
    let (colours, depth) = reader.output_color_type();
    table.allow(pixels * colours.samples())?;
    let mut samples = vec![0; reader.output_buffer_size().unwrap_or(0)];
    let frame = reader.next_frame(&mut samples).map_err(damaged)?;
    let bytes = if depth == BitDepth::Sixteen { 2 } else { 1 };
    // The decoder stretches one bit to 255, which only a colour's channels need.
    let is_bitmap = reader.info().bit_depth == BitDepth::One
        && colours == ColorType::Grayscale
        && !matches!(fields.columns, [first, _, ..] if channel(first).is_some());
    let full = if is_bitmap { 1 } else { (1 << (8 * bytes)) - 1 };
    for sample in samples[..frame.buffer_size()].chunks_exact(bytes) {
        let value = sample.iter().fold(0, |value, &byte| value << 8 | Word::from(byte));
        table.push(Cell::Int(value & full));
    }
    table.kind = Kind::Image { full };
    table.width = colours.samples();
    table.shape = Some(vec![frame.height as usize, frame.width as usize]);
    Ok(())
}

/// Which of red, green, blue and alpha a field holds.
pub fn channel(column: &Column) -> Option<usize> {
    let names = [["r", "red"], ["g", "green"], ["b", "blue"], ["a", "alpha"]];
    names.iter().position(|names| names.contains(&column.name.as_str()))
}

/// Samples take 1, 8 or 16 bits, as the largest needs; none is rounded or clipped.
pub fn encode(sheet: Sheet) -> Result<Vec<u8>, Diagnostic> {
    let Sheet { columns, rows, .. } = sheet;
    let Some(&[height, width]) =
        sheet.shape.filter(|it| it.iter().product::<usize>() == rows.len())
    else {
        return Err(Diagnostic::new("the output has no height and width")
            .hint("an image needs one row for each processor of a 2-D machine, or a `shape:`"));
    };
    let find = |wanted| columns.iter().position(|column| channel(column) == Some(wanted));
    let (colours, order) = match (columns.len(), [0, 1, 2, 3].map(find)) {
        (1, _) => (ColorType::Grayscale, vec![0]),
        (3, [Some(r), Some(g), Some(b), _]) => (ColorType::Rgb, vec![r, g, b]),
        (4, [Some(r), Some(g), Some(b), Some(a)]) => (ColorType::Rgba, vec![r, g, b, a]),
        _ => {
            return Err(Diagnostic::new("the output's fields are not those of a pixel")
                .hint("output one grey value, or a record with `r`, `g`, `b` and perhaps `a`"));
        }
    };
    let sample = |pixel: usize, column: usize| {
        let (ty, word) = (columns[column].ty, rows.columns[column][pixel]);
        let value = match ty {
            Type::Bool if colours != ColorType::Grayscale => 255.0 * word as f64,
            Type::Float => f64::from_bits(word as u64),
            _ => word as f64,
        };
        Some(value as u16).filter(|&sample| f64::from(sample) == value).ok_or_else(|| {
            let (row, column, shown) = (pixel / width, pixel % width, show_word(ty, word));
            Diagnostic::new(format!("the pixel in row {row}, column {column} is {shown}")).hint(
                "a PNG holds whole numbers from 0 to 65535: round or scale in the program, or \
                 write .npy",
            )
        })
    };
    let samples: Vec<u16> = (0..rows.len() * order.len())
        .map(|index| sample(index / order.len(), order[index % order.len()]))
        .collect::<Result<_, _>>()?;
    let (depth, bytes): (_, Vec<u8>) = match samples.iter().max() {
        Some(0 | 1) if colours == ColorType::Grayscale => {
            (BitDepth::One, samples.chunks(width).flat_map(|row| row.chunks(8)).map(bits).collect())
        }
        Some(256..) => {
            (BitDepth::Sixteen, samples.iter().flat_map(|it| it.to_be_bytes()).collect())
        }
        _ => (BitDepth::Eight, samples.iter().map(|&sample| sample as u8).collect()),
    };
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, width as u32, height as u32);
    encoder.set_color(colours);
    encoder.set_depth(depth);
    (encoder.write_header())
        .and_then(|mut writer| writer.write_image_data(&bytes).and_then(|()| writer.finish()))
        .map_err(|error| Diagnostic::new(error.to_string()))?;
    Ok(png)
}

/// Up to eight pixels in a byte, from its highest bit down.
fn bits(pixels: &[u16]) -> u8 {
    pixels.iter().enumerate().map(|(index, &pixel)| (pixel as u8) << (7 - index)).sum()
}
