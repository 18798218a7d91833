//! Inputs from Python's buffers, and arrays for NumPy.

use meshlang::Array;
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::path::PathBuf;

#[derive(FromPyObject)]
pub enum Input {
    /// The parts of a file.
    Bytes(Vec<PyBuffer<u8>>),
    Path(PathBuf),
}

pub fn joined(py: Python, parts: &[PyBuffer<u8>]) -> PyResult<Vec<u8>> {
    let mut bytes = vec![0; parts.iter().map(|part| part.item_count()).sum()];
    let mut rest = &mut bytes[..];
    for part in parts {
        part.copy_to_slice(py, rest.split_off_mut(..part.item_count()).unwrap_or_default())?;
    }
    Ok(bytes)
}

/// Lends its elements to NumPy, which keeps it alive and need not copy them.
#[pyclass(module = "meshlang._native")]
pub struct Elements(Array);

pub fn lent(arrays: Vec<Array>) -> Vec<Elements> {
    arrays.into_iter().map(Elements).collect()
}

#[pymethods]
impl Elements {
    #[getter]
    fn name(&self) -> &str {
        &self.0.name
    }

    #[getter]
    fn are_nodes(&self) -> bool {
        matches!(self.0.elements, meshlang::Elements::Node(_))
    }

    #[getter]
    fn __array_interface__<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        use meshlang::Elements::{Bool, Float, Int, Node};
        let (ty, address) = match &mut self.0.elements {
            Int(ints) | Node(ints) => ("=i8", ints.as_mut_ptr() as usize),
            Float(floats) => ("=f8", floats.as_mut_ptr() as usize),
            Bool(bools) => ("|b1", bools.as_mut_ptr() as usize),
        };
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("typestr", ty)?;
        interface.set_item("shape", pyo3::types::PyTuple::new(py, &self.0.shape)?)?;
        interface.set_item("data", (address, false))?;
        Ok(interface)
    }
}
