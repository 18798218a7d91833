//! Colours that readers with any common colour blindness can tell apart.

use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    #[default]
    Light,
    Dark,
}

/// Red, green and blue; displays as `#rrggbb`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Colour(pub [u8; 3]);

#[derive(Debug, serde::Serialize)]
pub struct Palette {
    pub background: Colour,
    /// Text and axes.
    pub ink: Colour,
    /// Secondary text.
    pub muted: Colour,
    /// Grid lines and idle links.
    pub rule: Colour,
    /// The fill of something empty.
    pub surface: Colour,
    /// For what went wrong.
    pub alarm: Colour,
    /// For categories: Okabe and Ito's set, with the yellow darkened on white.
    pub series: [Colour; 8],
    /// Evenly spaced stops for magnitudes, ordered by lightness.
    pub ramp: [Colour; 9],
    /// As `ramp`, for counts: it starts near the background, so that little looks like nothing.
    pub heat: [Colour; 5],
    /// For places on a plane, in reading order: hue runs down and lightness across.
    pub corners: [Colour; 4],
}

/// Stops of Smith and van der Walt's viridis.
const VIRIDIS: [Colour; 9] = colours([
    0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725,
]);

static LIGHT: Palette = Palette {
    background: Colour::hex(0xffffff),
    ink: Colour::hex(0x1b1f24),
    muted: Colour::hex(0x5b6470),
    rule: Colour::hex(0xd0d5dc),
    surface: Colour::hex(0xeff1f4),
    alarm: Colour::hex(0xd1112b),
    series: colours([
        0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x1b1f24, 0xa39a12,
    ]),
    ramp: VIRIDIS,
    heat: colours([0xfdeec9, 0xf9b962, 0xe5692c, 0xa52a45, 0x43124f]),
    corners: colours([0x1a339e, 0x4fd0f5, 0xb82a08, 0xffc814]),
};

static DARK: Palette = Palette {
    background: Colour::hex(0x0f1218),
    ink: Colour::hex(0xe8ebf0),
    muted: Colour::hex(0x9aa4b2),
    rule: Colour::hex(0x39414e),
    surface: Colour::hex(0x1d222c),
    alarm: Colour::hex(0xff6b78),
    series: colours([
        0x56b4e9, 0xf0812c, 0x19c092, 0xcc79a7, 0xe6b422, 0x3a83d6, 0xe8ebf0, 0xf0e442,
    ]),
    ramp: [
        // Viridis without its darkest end, which would vanish into the background.
        Colour::hex(0x5a3d9a),
        Colour::hex(0x4659a3),
        Colour::hex(0x31739b),
        Colour::hex(0x238a8d),
        Colour::hex(0x1fa187),
        Colour::hex(0x38b977),
        Colour::hex(0x70cf57),
        Colour::hex(0xb5de2b),
        Colour::hex(0xfde725),
    ],
    heat: colours([0x3a2352, 0x8c2a69, 0xdc4f3c, 0xf9a02c, 0xfcf3a4]),
    corners: colours([0x3450f0, 0x7deeff, 0xe0381a, 0xffe04a]),
};

impl Theme {
    pub fn palette(self) -> &'static Palette {
        match self {
            Self::Light => &LIGHT,
            Self::Dark => &DARK,
        }
    }
}

impl Colour {
    pub const fn hex(rgb: u32) -> Self {
        Self([(rgb >> 16) as u8, (rgb >> 8) as u8, rgb as u8])
    }

    /// The colour `share` of the way to `other`.
    pub fn mix(self, other: Self, share: f64) -> Self {
        Self(std::array::from_fn(|k| {
            (f64::from(self.0[k]) * (1.0 - share) + f64::from(other.0[k]) * share).round() as u8
        }))
    }

    /// The colour `share` of the way along evenly spaced `stops`.
    pub fn along(stops: &[Self], share: f64) -> Self {
        let place = share.clamp(0.0, 1.0) * (stops.len() - 1) as f64;
        let below = (place as usize).min(stops.len() - 2);
        stops[below].mix(stops[below + 1], place - below as f64)
    }

    /// Black or white, whichever reads better on this colour.
    pub fn contrasting(self) -> Self {
        let [red, green, blue] = self.0.map(f64::from);
        let is_light = 0.299 * red + 0.587 * green + 0.114 * blue > 130.0;
        Self::hex(if is_light { 0 } else { 0xffffff })
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(out, "#{red:02x}{green:02x}{blue:02x}")
    }
}

const fn colours<const N: usize>(hex: [u32; N]) -> [Colour; N] {
    let mut colours = [Colour::hex(0); N];
    let mut k = 0;
    while k < N {
        colours[k] = Colour::hex(hex[k]);
        k += 1;
    }
    colours
}
