//! The arguments of `add`, converted as they are written, so that a large import needs no second copy.

use laozhen::{Document, Error, Result};
use pyo3::prelude::*;

use crate::convert::{self, pulled, released};

type Documents = Box<dyn Iterator<Item = Result<Document>> + Send>;

/// An inner error rejects one document.
pub fn documents(given: &Bound<PyAny>, vectors: Option<&Bound<PyAny>>) -> PyResult<Documents> {
    let parsed = pulled(given, |document| Document::from_json(rejecting(document, convert::value)?, &[]))?;
    let Some(vectors) = vectors else { return Ok(Box::new(parsed)) };
    // A wrong count misplaces vectors, so it is found before anything is written.
    let (count, parsed): (usize, Documents) = match given.len() {
        Ok(count) => (count, Box::new(parsed)),
        Err(_) => {
            let all: Vec<_> = released(given.py(), || Ok(parsed.collect()))?;
            (all.len(), Box::new(all.into_iter()))
        }
    };
    if count != vectors.len()? {
        return Err(convert::invalid(
            given.py(),
            format!("there are {count} documents but {} vectors", vectors.len()?),
        ));
    }
    let vectors = pulled(vectors, |vector| rejecting(vector, convert::vector))?;
    Ok(Box::new(parsed.zip(vectors).map(|(document, vector)| Ok(Document { vector: Some(vector?), ..document? }))))
}

fn rejecting<T>(object: &Bound<PyAny>, convert: fn(&Bound<PyAny>) -> PyResult<T>) -> Result<T> {
    convert(object).map_err(|cause| Error::Invalid(cause.value(object.py()).to_string()))
}
