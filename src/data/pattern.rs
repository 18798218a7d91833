//! Inputs that are made from a pattern.

use super::describe_machine;
use super::table::MAX_VALUES;
use crate::ir::{Input, InputId, InputTarget, Pattern, Program, Rows, ToUsize, Type, Word};
use crate::machine::random;
use crate::source::Diagnostic;

impl Pattern {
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
            let draw = random::for_pattern(seed, id, layer);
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
