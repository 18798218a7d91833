//! Whole programs reach only the widest vectors that the processor has, and seldom run out of
//! registers. So here the machine code of both widths is compared with passes, on random code.

use fearless_simd::Level;
use meshlang::ir::{Binary, Word};
use meshlang::machine::random;
use meshlang::machine::vectors::code::{Action, Code, Value};
use meshlang::machine::vectors::lane::{Buffer, Lane, TILE_ROWS};
use meshlang::machine::vectors::memory::{Memory, Outside};
use meshlang::machine::vectors::native::{Native, Target};
use meshlang::machine::vectors::passes::TileMemory;
use meshlang::machine::vectors::program::{Extents, Spacing, TileCode};
use meshlang::machine::vectors::tables::canonical;

const PLANES: usize = 5;

struct Dice(u64, u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.1 += 1;
        random::draw(self.0, 0, 0, self.1, bound as Word) as usize
    }

    fn pick<A: Copy>(&mut self, items: &[A]) -> A {
        items[self.below(items.len())]
    }
}

fn random_code<T: Lane>(dice: &mut Dice, floats: bool) -> Code {
    use Binary::*;
    let mut code = Code::default();
    let links = [None, Some(0), Some(1), Some(2), Some(3)];
    let planes = (0..PLANES).flat_map(|plane| links.map(|link| Value::Plane { plane, link }));
    let mut values: Vec<Value> = planes.chain([Value::FALSE, Value::TRUE]).collect();
    for _ in 0..dice.pick(&[3, 20, 300]) {
        // The latest values come up often, so that comparisons feed logic and selects.
        let latest = &values[values.len() - 4..];
        let [a, b, c] = [(); 3].map(|()| {
            let among = dice.pick(&[&values[..], latest, latest, &[Value::TRUE]]);
            dice.pick(among)
        });
        let ops: &[Binary] = match floats {
            true => &[FloatAdd, FloatSub, FloatMin, FloatMax, FloatEq, FloatLt, FloatLe],
            false => &[Add, Sub, Mul, Min, Max, And, Or, Xor, Eq, Ne, Lt, Le],
        };
        values.push(match dice.below(6) {
            _ if T::IS_BITS => {
                code.push(Action::Table(canonical(dice.below(256) as u8).0), &[a, b, c])
            }
            0 => code.push(Action::Select, &[a, b, c]),
            1 if floats => {
                code.push(Action::Plain(dice.pick(&[FloatMul, FloatDiv])), &[a, Value::Uniform(2)])
            }
            1 => code.push(Action::By(dice.pick(&[Shl, Shr]), dice.below(7) as Word), &[a]),
            2 if !floats => code.push(Action::Reduce, &[a, b]),
            _ => code.push(Action::Plain(dice.pick(ops)), &[a, b]),
        });
    }
    // Folding in half of the values at the very end keeps them alive, and makes registers spill.
    let (fold, last) = (
        if T::IS_BITS { Action::Table(0x96) } else { Action::Plain(Xor) },
        values[values.len() - 1],
    );
    let mix = |code: &mut Code, all, &value| {
        code.push(fold, &[all, value, last][..2 + usize::from(T::IS_BITS)])
    };
    let forth = values.iter().step_by(2).fold(last, |all, value| mix(&mut code, all, value));
    let back = values.iter().step_by(2).rev().fold(forth, |all, value| mix(&mut code, all, value));
    code.stores = [forth, back, last, dice.pick(&values), last].into_iter().enumerate().collect();
    code.failing = dice.pick(&values);
    code
}

/// A plane is one tile, with a border.
fn spacing<T: Lane>() -> Spacing {
    Spacing { width: T::PER_ROW, pitch: T::PER_ROW + 2 }
}

/// The next states after one tile, and whether it fails.
fn run<T: Lane>(
    program: &TileCode,
    native: Option<&Native>,
    patterns: &[T],
    planes: &[Vec<T>],
) -> (Vec<Vec<T>>, bool) {
    let lanes = native.map_or(program.temps, |native| native.temps) * T::PER_TILE;
    let (mut temps, mut next) = (Buffer::filled(lanes, T::zeroed()), planes.to_vec());
    let read_only = |lanes: &[T]| std::ptr::from_ref(lanes).cast_mut();
    let mut slices = vec![&raw mut *temps.lanes_mut(), read_only(patterns)];
    for (now, next) in planes.iter().zip(&mut next) {
        slices.extend([read_only(now), &raw mut next[..]]);
    }
    let (programs, spacing) = (std::slice::from_ref(program), spacing::<T>());
    let (extents, start) = (Extents::of(programs, &[], spacing), spacing.pitch + 1);
    let outside = Outside { random: (0, 0), gather: &|_, _, _, _| unreachable!() };
    let memory = Memory::new(spacing, slices.into_iter(), &extents, start..=start, outside);
    let simd = Level::new().as_sse2().unwrap();
    // SAFETY: the memory was checked for this program and its machine code, and is this thread's own.
    let failed = unsafe { TileMemory::new(&memory, start).run(simd, programs, native, 0) };
    (next, failed)
}

fn agree<T: Lane>(floats: bool) {
    let widest = Target::detect(size_of::<T>()).expect("this test needs a processor with AVX2");
    let pitch = spacing::<T>().pitch;
    let offsets = [pitch as isize, -(pitch as isize), 1, -1];
    let words = [0, if T::IS_BITS { -1 } else { 1 }, 1.5f64.to_bits() as Word];
    let pattern_lanes: Vec<T> =
        words.iter().flat_map(|&it| vec![T::wrap(it); T::PER_TILE]).collect();
    for seed in 0..12 {
        let mut dice = Dice(seed, 0);
        let program = TileCode::new(&random_code::<T>(&mut dice, floats), &offsets);
        let mut lane = || match (floats, T::IS_BITS || seed % 2 == 0) {
            (true, _) => T::wrap((dice.below(9) as f64 - 4.0).to_bits() as Word),
            (_, true) => T::wrap((dice.below(1 << 32) << 32 | dice.below(1 << 32)) as Word),
            _ => T::wrap(dice.below(5) as Word - 2),
        };
        let planes = [(); PLANES].map(|()| (0..(TILE_ROWS + 2) * pitch).map(|_| lane()).collect());
        let expected = run(&program, None, &pattern_lanes, &planes);
        for is_wide in [false, widest.is_wide] {
            let programs = std::slice::from_ref(&program);
            let native =
                Native::for_target(Target { is_wide, ..widest }, programs, spacing::<T>()).unwrap();
            let found = run(&program, Some(&native), &pattern_lanes, &planes);
            assert!(found == expected, "seed {seed}, wide: {is_wide}\n{program:#?}");
        }
    }
}

#[test]
fn machine_code_agrees_with_passes() {
    agree::<u64>(false);
    agree::<i8>(false);
    agree::<i16>(false);
    agree::<i32>(false);
    agree::<i64>(false);
    agree::<i64>(true);
}
