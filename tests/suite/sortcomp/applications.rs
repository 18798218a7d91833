//! Sparse products, image rotation and ray tracing.

use super::{config, sorter};
use crate::support::{Folder, shared};
use proptest::prelude::*;

fn is_close(found: f64, expected: f64) -> bool {
    (found - expected).abs() <= 1e-12 * expected.abs().max(1.0)
}

/// With x = (1, 2, 3, …): y's length, first value and sum; then the sum for x = (1, 1, …).
#[test]
#[ignore = "needs ../shared"]
fn spmv_agrees_with_the_known_products() {
    let matrices = shared("data/matrices");
    for (name, columns, rows, first, sum, entries) in [
        ("west0067", 67, 67, 3.7314438, 1147.53225184, 34.3087486),
        ("lp_afiro", 51, 27, 23.0, 1207.01, 44.37),
        ("LFAT5", 14, 14, -371.51312, 75521189.74052341, 12581499.907366201),
        ("karate", 34, 34, 186.0, 2691.0, 156.0),
        ("ash219", 85, 219, 3.0, 17958.0, 438.0),
        ("Ragusa16", 24, 24, 49.0, 1395.0, 113.0),
    ] {
        let folder = Folder::new();
        folder.write("a.mtx", std::fs::read(matrices.join(format!("{name}.mtx"))).unwrap());
        folder
            .write_lines("x.txt", 1..=columns)
            .report("spmv --input matrix=a.mtx --input x=x.txt --output y=y.txt");
        let y: Vec<f64> = folder.numbers("y.txt");
        assert!(
            y.len() == rows && is_close(y[0], first) && is_close(y.iter().sum(), sum),
            "{name}: {y:?}"
        );
        folder.report("spmv --input matrix=a.mtx --output y=y.txt");
        assert!(is_close(folder.numbers::<f64>("y.txt").iter().sum(), entries), "{name}");
    }
}

#[test]
fn spmv_takes_a_processor_for_each_entry_and_index() {
    let folder = Folder::new();
    folder.write("a.mtx", "%%MatrixMarket matrix coordinate real general\n6 6 2\n1 3 5\n6 6 1\n");
    assert_eq!(folder.report("spmv --input matrix=a.mtx")["processors"], 8);
}

#[test]
fn spmv_refuses_a_vector_of_the_wrong_length() {
    let folder = Folder::new();
    folder
        .write("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 3 1\n1 3 5\n")
        .write("x.txt", "1 2");
    folder.mesh("run spmv --input matrix=a.mtx --input x=x.txt").exits(2).says("3 columns");
}

/// The height, width and pixels of a grey image after `rotate_image`.
fn rotate(width: usize, pixels: &[u8], params: &str) -> (usize, usize, Vec<u8>) {
    rotate_as(png::ColorType::Grayscale, width, pixels, params)
}

fn rotate_as(
    colours: png::ColorType,
    width: usize,
    samples: &[u8],
    params: &str,
) -> (usize, usize, Vec<u8>) {
    let (folder, mut bytes) = (Folder::new(), Vec::new());
    let height = samples.len() / colours.samples() / width;
    let mut encoder = png::Encoder::new(&mut bytes, width as u32, height as u32);
    encoder.set_color(colours);
    encoder.write_header().unwrap().write_image_data(samples).unwrap();
    folder
        .write("in.png", bytes)
        .report(&format!("rotate_image {params} --input in.png --output out.png"));
    let file = std::io::Cursor::new(std::fs::read(folder.path("out.png")).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut rotated = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut rotated).unwrap();
    (frame.height as usize, frame.width as usize, rotated)
}

#[test]
fn quarter_turns_are_exact() {
    let image = [1, 2, 3, 4, 5, 6];
    assert_eq!(rotate(3, &image, "-p angle=0"), (2, 3, image.to_vec()));
    assert_eq!(rotate(3, &image, "-p angle=90"), (3, 2, vec![3, 6, 2, 5, 1, 4]));
    assert_eq!(rotate(3, &image, "-p angle=-180 -p s=3"), (2, 3, vec![6, 5, 4, 3, 2, 1]));
}

#[test]
fn each_colour_is_rotated_as_a_grey_image_would_be() {
    let image: Vec<u8> = (0..36u32).map(|k| (k * k * 37 % 256) as u8).collect();
    let channel =
        |samples: &[u8], k| samples.iter().copied().skip(k).step_by(3).collect::<Vec<_>>();
    let (height, width, rotated) = rotate_as(png::ColorType::Rgb, 4, &image, "-p colour=true");
    for k in 0..3 {
        assert_eq!((height, width, channel(&rotated, k)), rotate(4, &channel(&image, k), ""));
    }
    assert_eq!(rotate(2, &[7, 9], "-p colour=true -p angle=180"), (1, 2, vec![9, 9, 9, 7, 7, 7]));
}

fn brightness(pixels: &[u8]) -> u32 {
    pixels.iter().map(|&pixel| u32::from(pixel)).sum()
}

/// The brightness-weighted mean of the rows and columns.
fn centroid(width: usize, pixels: &[u8]) -> [f64; 2] {
    let mean = |place: &dyn Fn(usize) -> usize| {
        let moments =
            pixels.iter().enumerate().map(|(k, &pixel)| (place(k) * usize::from(pixel)) as f64);
        moments.sum::<f64>() / f64::from(brightness(pixels))
    };
    [mean(&|k| k / width), mean(&|k| k % width)]
}

/// The distance to a sphere along a ray, in lengths of its direction.
fn hit(ray: &[f64; 6], sphere: &[f64; 4]) -> Option<f64> {
    let dot = |a: &dyn Fn(usize) -> f64, b: &dyn Fn(usize) -> f64| {
        (0..3).map(|k| a(k) * b(k)).sum::<f64>()
    };
    let (way, to_centre) = (|k: usize| ray[3 + k], |k: usize| sphere[k] - ray[k]);
    let nearest = dot(&way, &to_centre) / dot(&way, &way);
    let miss = |k| to_centre(k) - nearest * way(k);
    let half_chord = ((sphere[3].powi(2) - dot(&miss, &miss)) / dot(&way, &way)).sqrt();
    [nearest - half_chord, nearest + half_chord].into_iter().find(|&distance| distance >= 0.0)
}

proptest! {
    #![proptest_config(config(5))]

    #[test]
    fn spmv_is_the_plain_product(
        (height, x) in (1..8usize, prop::collection::vec(-9..9i32, 1..8)),
        entries in prop::collection::btree_map((0..8usize, 0..8usize), -9..9i32, 0..40),
        sorter in sorter(),
    ) {
        let entries: Vec<_> = entries.into_iter().filter(|((row, col), _)| *row < height && *col < x.len()).collect();
        let (mut y, mut file) = (vec![0.0; height], "%%MatrixMarket matrix coordinate integer general\n".to_string());
        file += &format!("{height} {} {}\n", x.len(), entries.len());
        for ((row, col), value) in entries {
            y[row] += f64::from(value * x[col]);
            file += &format!("{} {} {value}\n", row + 1, col + 1);
        }
        let folder = Folder::new();
        folder.write("a.mtx", file).write_lines("x.txt", x);
        folder.report(&format!("spmv -p sorter={sorter} --input matrix=a.mtx --input x=x.txt --output y.txt"));
        prop_assert_eq!(folder.numbers::<f64>("y.txt"), y);
    }

    #[test]
    fn rotation_conserves_brightness(
        (width, pixels) in (1..7usize, 1..7usize).prop_flat_map(|(width, height)| {
            (Just(width), prop::collection::vec(prop_oneof![Just(255), any::<u8>()], width * height))
        }),
        angle in -400..400,
        s in 1..=3,
        sorter in sorter(),
    ) {
        let (_, _, rotated) = rotate(width, &pixels, &format!("-p angle={angle} -p s={s} -p sorter={sorter}"));
        prop_assert_eq!(brightness(&rotated), brightness(&pixels));
    }

    /// Two dots, in the same frame, end as far apart and in the direction that the angle says.
    #[test]
    fn rotation_turns_by_the_angle(angle in -180..180) {
        let [from, to] = [0, 11].map(|dot| {
            let pixels: Vec<u8> = (0..12).map(|k| if k == dot { 240 } else { 0 }).collect();
            let (_, width, rotated) = rotate(12, &pixels, &format!("-p angle={angle}"));
            centroid(width, &rotated)
        });
        let (sin, cos) = f64::from(angle).to_radians().sin_cos();
        let error = (to[0] - from[0] + 11.0 * sin).hypot(to[1] - from[1] - 11.0 * cos);
        prop_assert!(error < 1.0, "{error}");
    }

    #[test]
    fn rays_hit_what_all_pairs_testing_finds(
        spheres in prop::collection::vec([0.3..0.7, 0.3..0.7, 0.3..0.7, 0.05..0.3f64], 1..4),
        aims in prop::collection::vec([-1.0..2.0, -1.0..2.0, -1.0..2.0, 0.3..0.7, 0.3..0.7, 0.3..0.7f64], 1..5),
        sorter in sorter(),
    ) {
        let depth = if sorter == "bitonic" { 2 } else { 1 };
        let rays: Vec<[f64; 6]> = aims.iter().map(|aim| std::array::from_fn(|k| if k < 3 { aim[k] } else { aim[k] - aim[k - 3] })).collect();
        let line = |numbers: &[f64]| numbers.iter().map(f64::to_string).collect::<Vec<_>>().join(" ");
        let folder = Folder::new();
        folder.write_lines("rays.txt", rays.iter().map(|ray| line(ray)));
        folder.write_lines("spheres.txt", spheres.iter().map(|sphere| line(sphere)));
        folder.report(&format!("ray_subdivision -p sorter={sorter} -p depth={depth} --input rays=rays.txt --input spheres=spheres.txt --output hits.txt"));
        let hits: Vec<f64> = folder.numbers("hits.txt");
        prop_assert_eq!(hits.len(), 2 * rays.len());
        for (ray, found) in rays.iter().zip(hits.chunks(2)) {
            let all = (0..).zip(&spheres).filter_map(|(number, sphere)| Some((number, hit(ray, sphere)?)));
            let (number, distance) = all.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((-1, 0.0));
            prop_assert!(found[0] == f64::from(number) && (found[1] - distance).abs() < 1e-9, "{found:?}");
        }
    }
}
