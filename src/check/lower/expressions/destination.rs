//! `destination(name)`: a pattern as a source of traffic.

use super::*;
use crate::ir::{Destinations, DestinationsId, Pattern};

impl<'a> Checker<'a> {
    pub fn destination(&mut self, call: &Call<'a>) -> Res<Value<'a>> {
        let arg = call.only("name")?;
        let name = self.text_arg(arg, "a pattern's name")?;
        let pattern = Pattern::named(&name).map_err(|unknown| unknown.label(arg.span, ""))?;
        let view = self.current(call.span)?;
        self.pure(Purity::Expression, call.span, |this| {
            let id = if pattern == Pattern::Uniform {
                let drawn = this.draw(&Scalar::count(view.size()), this.shown(call.span))?;
                this.as_scalar(&drawn, call.span)?
            } else {
                let table = this.destinations(pattern, &view, arg.span)?;
                let own = view.id_of(Scalar::here());
                this.share(Scalar::new(Type::Int, Expr::Destination(table, own.operand())))
            };
            Ok(view.node_of(id).typed(Type::Node).into())
        })
    }

    fn destinations(&mut self, pattern: Pattern, view: &View, span: Span) -> Res<DestinationsId> {
        let dims: Vec<usize> = (0..view.dimensions()).map(|axis| view.side(axis)).collect();
        let is_grid = self.program.topology.is_grid() && dims.len() > 1;
        let wanted = Destinations { pattern, dims, is_grid };
        let known = &mut self.program.destinations;
        if let Some(index) = known.iter().position(|it| *it == wanted) {
            return Ok(DestinationsId(index as u32));
        }
        // Whether a pattern fits does not depend on what it draws.
        if let Err((need, hint)) = pattern.values(&wanted.dims, is_grid, |_, bounds| bounds.fill(0))
        {
            let sides: Vec<_> = wanted.dims.iter().map(usize::to_string).collect();
            let message =
                format!("the pattern `{}` needs {need}, not {}", pattern.name(), sides.join("×"));
            return error(span, message, format!("{hint}, or another pattern"));
        }
        known.push(wanted);
        Ok(DestinationsId(known.len() as u32 - 1))
    }
}
