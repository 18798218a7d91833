//! The named inputs: each gives processor s of N a value below N.

use super::table::MAX_VALUES;
use super::{closest, describe_machine, quoted};
use crate::ir::{Input, InputId, InputTarget, Program, Rows, ToUsize, Type, Word};
use crate::machine::random;
use crate::source::Diagnostic;

pub const PATTERNS: [&str; 17] = {
    let mut names = [""; 17];
    let mut index = 0;
    while index < names.len() {
        names[index] = NAMED[index].0;
        index += 1;
    }
    names
};

const NAMED: [(&str, Pattern); 17] = [
    ("random", Pattern::Random),
    ("identity", Pattern::Identity),
    ("reverse", Pattern::Reverse),
    ("transpose", Pattern::Transpose),
    ("bitrev", Pattern::BitReversal),
    ("bitcomp", Pattern::BitComplement),
    ("shuffle", Pattern::Shuffle),
    ("butterfly", Pattern::Butterfly),
    ("tornado", Pattern::Tornado),
    ("neighbor", Pattern::Neighbour),
    ("hotspot", Pattern::Hotspot),
    ("uniform", Pattern::Uniform),
    ("zero-one", Pattern::ZeroOne),
    ("few", Pattern::Few),
    ("list", Pattern::List),
    ("cycle", Pattern::Cycle),
    ("forest", Pattern::Forest),
];

/// How many distinct keys `few` has.
const FEW: usize = 4;
/// A node of a `forest` hangs from one of this many before it, so that trees are deep and branch.
const FOREST_REACH: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Random,
    Identity,
    Reverse,
    Transpose,
    BitReversal,
    BitComplement,
    Shuffle,
    Butterfly,
    Tornado,
    Neighbour,
    Hotspot,
    Uniform,
    ZeroOne,
    Few,
    List,
    Cycle,
    Forest,
}

impl Pattern {
    pub fn named(name: &str) -> Result<Self, Diagnostic> {
        let spelt = name.to_lowercase().replace('_', "-").replace("neighbour", "neighbor");
        NAMED.iter().find(|it| it.0 == spelt).map(|it| it.1).ok_or_else(|| {
            let guess = closest(name, PATTERNS).map(|near| format!("did you mean `{near}`? "));
            Diagnostic::new(format!("there is no pattern `{name}`")).hint(format!(
                "{}the patterns are {}",
                guess.unwrap_or_default(),
                quoted(PATTERNS)
            ))
        })
    }

    pub fn name(self) -> &'static str {
        NAMED[self as usize].0
    }

    /// The input's rows: the pattern in its first field and zeros in the others. With `per`
    /// packets at each processor, the k-th packets of all make one pattern, drawn afresh.
    pub fn rows(
        self,
        program: &Program,
        id: InputId,
        per: usize,
        seed: u64,
    ) -> Result<Rows, Diagnostic> {
        let (input, topology) = (&program.inputs[id.index()], &program.topology);
        let size = input.slots(program);
        if size.saturating_mul(per) > MAX_VALUES {
            let fact = format!("a pattern makes at most {MAX_VALUES} packets, not {size} × {per}");
            return Err(Diagnostic::new(fact).hint("choose a smaller machine or a smaller `per`"));
        }
        let is_machine = size == topology.size();
        let dims = if is_machine { topology.dims.clone() } else { vec![size] };
        let is_grid = topology.is_grid() && dims.len() > 1;
        let layer = |layer: usize| {
            let draw = |drawer: usize, count: u64, bound: usize| {
                let (stream, count) = (random::INPUTS + id.0, 2 * layer as u64 + count);
                random::draw(seed, stream, drawer as u32, count, bound as Word).to_usize()
            };
            self.values(&dims, is_grid, draw).map_err(|(need, hint)| {
                let place = match is_machine {
                    true => format!("this is a {}", describe_machine(topology)),
                    false => format!("`{}` has {size} cells", input.name),
                };
                let fact = format!("the pattern `{}` needs {need}, and {place}", self.name());
                Diagnostic::new(fact).hint(format!("{hint}, or another pattern"))
            })
        };
        let mut values = vec![0; if per == 1 { 0 } else { size * per }];
        for index in 0..per {
            match layer(index)? {
                layer if per == 1 => values = layer,
                layer => values
                    .iter_mut()
                    .skip(index)
                    .step_by(per)
                    .zip(layer)
                    .for_each(|(slot, value)| *slot = value),
            }
        }
        self.fit(&mut values, input, topology.size())?;
        let mut columns = vec![vec![0; values.len()]; input.columns.len().saturating_sub(1)];
        columns.insert(0, values);
        Ok(Rows { columns, sources: None })
    }

    fn fit(self, values: &mut [Word], input: &Input, processors: usize) -> Result<(), Diagnostic> {
        let (bound, ty) = match input.columns.first().map(|column| column.ty) {
            Some(Type::Int) => return Ok(()),
            Some(Type::Float) => {
                values.iter_mut().for_each(|value| *value = (*value as f64).to_bits() as Word);
                return Ok(());
            }
            Some(Type::Node) => (processors, "a node"),
            Some(Type::Bool) => (2, "a bool"),
            Some(Type::Link) | None => (0, "not a number"),
        };
        let Some(value) = values.iter().find(|&&value| value.to_usize() >= bound) else {
            return Ok(());
        };
        let (pattern, input) = (self.name(), &input.name);
        let fact = format!("the pattern `{pattern}` gives {value}, and `{input}` starts with {ty}");
        Err(Diagnostic::new(fact).hint("choose a pattern that fits, such as `zero-one`, or a file"))
    }

    /// On a misfit: what the pattern needs, and the way to it.
    fn values(
        self,
        dims: &[usize],
        is_grid: bool,
        draw: impl Fn(usize, u64, usize) -> usize,
    ) -> Result<Vec<Word>, (&'static str, &'static str)> {
        let size: usize = dims.iter().product();
        fn each(size: usize, value: impl Fn(usize) -> usize) -> Vec<Word> {
            (0..size).map(|s| value(s) as Word).collect()
        }
        let bits = || match size.is_power_of_two() {
            true => Ok(size.ilog2()),
            false => Err(("a power of two processors", "choose sides that are powers of two")),
        };
        let shifted = |by: fn(usize) -> usize| {
            let place = |(node, stride), &side: &usize, s: usize| {
                (node + (s / stride + by(side)) % side * stride, stride * side)
            };
            each(size, |s| dims.iter().rev().fold((0, 1), |so_far, side| place(so_far, side, s)).0)
        };
        let permutation = || {
            let mut order = each(size, |s| s);
            (1..size).rev().for_each(|s| order.swap(s, draw(s, 0, s + 1)));
            order
        };
        // The processors in random order, each pointing to the one at position `ahead(its own)`.
        let linked = |ahead: &dyn Fn(usize) -> usize| {
            let (order, mut next) = (permutation(), vec![0; size]);
            (0..size)
                .for_each(|position| next[order[position].to_usize()] = order[ahead(position)]);
            next
        };
        Ok(match self {
            Self::Random => permutation(),
            Self::Identity => each(size, |s| s),
            Self::Reverse => each(size, |s| size - 1 - s),
            Self::Transpose => {
                let square = [size.isqrt(); 2];
                let dims = if is_grid { dims } else { &square };
                if !dims.iter().eq(dims.iter().rev()) || dims.iter().product::<usize>() != size {
                    return Err((
                        "a square",
                        "choose equal sides or a square number of processors",
                    ));
                }
                let step = |(to, from): (usize, usize), &side: &usize| {
                    (to * side + from % side, from / side)
                };
                each(size, |s| dims.iter().fold((0, s), step).0)
            }
            Self::BitReversal => {
                let spare = usize::BITS - bits()?;
                each(size, |s| s.reverse_bits().unbounded_shr(spare))
            }
            Self::BitComplement => bits().map(|_| each(size, |s| s ^ (size - 1)))?,
            Self::Shuffle => {
                bits().map(|bits| each(size, |s| (2 * s + ((2 * s) >> bits)) % size))?
            }
            Self::Butterfly => {
                let highest = bits()?.saturating_sub(1);
                // Two bits are traded by flipping both where they differ.
                each(size, |s| s ^ (((s >> highest ^ s) & 1) * (1 << highest | 1)))
            }
            Self::Tornado => shifted(|side| side.div_ceil(2) - 1),
            Self::Neighbour => shifted(|_| 1),
            Self::Hotspot => vec![0; size],
            Self::Uniform => each(size, |s| draw(s, 0, size)),
            Self::ZeroOne => each(size, |s| draw(s, 0, size.min(2))),
            Self::Few => each(size, |s| draw(s, 0, size.min(FEW))),
            Self::List => linked(&|position| (position + 1).min(size - 1)),
            Self::Cycle => linked(&|position| (position + 1) % size),
            Self::Forest => {
                linked(&|position| match draw(position, 1, FOREST_REACH * size.isqrt()) {
                    drawn if drawn < FOREST_REACH => position,
                    drawn => position.saturating_sub(1 + drawn % FOREST_REACH),
                })
            }
        })
    }
}

impl Input {
    /// How many processors or cells its rows are dealt to.
    pub(super) fn slots(&self, program: &Program) -> usize {
        match self.target {
            InputTarget::Memory(memory) => program.memories[memory.index()].cells,
            InputTarget::Fields(_) | InputTarget::Queue(_) => program.topology.size(),
        }
    }
}
