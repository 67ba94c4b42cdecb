//! The arguments of `add`, converted a document at a time, so that an import of any size takes little memory.

use laozhen::{Document, Error};
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList};

use crate::convert;

pub struct Input {
    documents: Py<PyIterator>,
    vectors: Option<Py<PyIterator>>,
}

impl Input {
    pub fn new(documents: &Bound<PyAny>, vectors: Option<&Bound<PyAny>>) -> PyResult<Self> {
        let Some(vectors) = vectors else {
            return Ok(Self { documents: documents.try_iter()?.unbind(), vectors: None });
        };
        // A wrong count misplaces vectors, so it is found before anything is written.
        let documents = documents.py().get_type::<PyList>().call1((documents,))?;
        let (count, given) = (documents.len()?, vectors.len()?);
        if count != given {
            return Err(convert::invalid(vectors.py(), format!("there are {count} documents but {given} vectors")));
        }
        Ok(Self { documents: documents.try_iter()?.unbind(), vectors: Some(vectors.try_iter()?.unbind()) })
    }

    /// The inner error rejects one document.
    pub fn next(&self, py: Python) -> PyResult<Option<laozhen::Result<Document>>> {
        let next_of = |items: &Py<PyIterator>| items.bind(py).clone().next().transpose();
        let Some(document) = next_of(&self.documents)? else { return Ok(None) };
        let vector = self.vectors.as_ref().map_or(Ok(None), next_of)?.as_ref().map(convert::vector).transpose()?;
        let fields = convert::value(&document).map_err(|cause| Error::Invalid(cause.value(py).to_string()));
        let document = fields.and_then(|fields| Document::from_json(fields, &[]));
        Ok(Some(document.map(|document| Document { vector: vector.or(document.vector), ..document })))
    }
}
