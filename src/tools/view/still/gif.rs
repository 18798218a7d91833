//! Pictures as an animated GIF.

use crate::picture::{Colour, Palette, Pixels};
use crate::source::Diagnostic;

/// Hundredths of a second for which the first and the last picture stay.
const PAUSE: u16 = 120;
/// Marks a pixel that is as in the picture before.
const UNCHANGED: u8 = 255;

/// All pictures share one palette, so that colours do not flicker.
pub struct Animation {
    encoder: gif::Encoder<Vec<u8>>,
    size: [u16; 2],
    colours: Vec<[u8; 3]>,
    /// The nearest of `colours`, by colour; `UNCHANGED` until it is needed.
    nearest: Vec<u8>,
    shown: Vec<u8>,
}

impl Animation {
    /// `samples` are pictures whose colours stand for all.
    pub fn new(samples: &[Pixels], palette: &Palette) -> Result<Self, Diagnostic> {
        let side = |pixels: u32| u16::try_from(pixels).map_err(failure);
        let size = [side(samples[0].width)?, side(samples[0].height)?];
        let colours = choose_colours(samples, palette);
        let mut table = colours.concat();
        table.resize(3 * 256, 0);
        let mut encoder =
            gif::Encoder::new(Vec::new(), size[0], size[1], &table).map_err(failure)?;
        encoder.set_repeat(gif::Repeat::Infinite).map_err(failure)?;
        Ok(Self { encoder, size, colours, nearest: vec![UNCHANGED; 1 << 24], shown: Vec::new() })
    }

    /// `delay` is in hundredths of a second.
    pub fn add(&mut self, pixels: &Pixels, delay: u16, is_last: bool) -> Result<(), Diagnostic> {
        let delay = if is_last || self.shown.is_empty() { PAUSE.max(delay) } else { delay };
        let indices: Vec<u8> = rgb(pixels).map(|colour| self.index(colour)).collect();
        self.shown.resize(indices.len(), UNCHANGED);
        let changes = indices.iter().zip(&self.shown);
        let frame = gif::Frame {
            width: self.size[0],
            height: self.size[1],
            delay,
            dispose: gif::DisposalMethod::Keep,
            transparent: Some(UNCHANGED),
            buffer: changes.map(|(&new, &old)| if new == old { UNCHANGED } else { new }).collect(),
            ..gif::Frame::default()
        };
        self.shown = indices;
        self.encoder.write_frame(&frame).map_err(failure)
    }

    pub fn finish(self) -> Result<Vec<u8>, Diagnostic> {
        self.encoder.into_inner().map_err(failure)
    }

    fn index(&mut self, colour: [u8; 3]) -> u8 {
        let [red, green, blue] = colour.map(usize::from);
        let known = &mut self.nearest[red << 16 | green << 8 | blue];
        if *known == UNCHANGED {
            let distance = |other: &[u8; 3]| -> u32 {
                (0..3).map(|k| u32::from(colour[k].abs_diff(other[k])).pow(2)).sum()
            };
            let best = (0..self.colours.len()).min_by_key(|&k| distance(&self.colours[k]));
            *known = best.unwrap_or(0) as u8;
        }
        *known
    }
}

/// The theme's own colours exactly, then the gif library's choice for the other pixels.
fn choose_colours(samples: &[Pixels], palette: &Palette) -> Vec<[u8; 3]> {
    const SIDE: usize = 256;
    let own = [palette.background, palette.ink, palette.muted, palette.rule, palette.surface];
    let mut colours = own.map(|Colour(rgb)| rgb).to_vec();
    let others: Vec<_> = samples.iter().flat_map(rgb).filter(|it| !colours.contains(it)).collect();
    if !others.is_empty() {
        let spread = (0..SIDE * SIDE).flat_map(|k| others[k * others.len() / (SIDE * SIDE)]);
        let swatch =
            gif::Frame::from_rgb_speed(SIDE as u16, SIDE as u16, &spread.collect::<Vec<_>>(), 1);
        colours.extend(swatch.palette.unwrap_or_default().as_chunks().0);
    }
    // The library sorts its choice by green, so thin it evenly.
    while colours.len() > usize::from(UNCHANGED) {
        let excess = colours.len() - usize::from(UNCHANGED);
        colours.remove(own.len() + excess * 37);
    }
    colours
}

fn rgb(pixels: &Pixels) -> impl Iterator<Item = [u8; 3]> {
    pixels.rgba.as_chunks().0.iter().map(|&[red, green, blue, _]| [red, green, blue])
}

fn failure(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("cannot make the GIF: {error}")).hint("ask for a smaller --width")
}
