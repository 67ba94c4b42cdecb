//! tantivy reads and writes postings only as files of an index. This is an empty index in memory to hold them.

use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use tantivy::directory::error::{DeleteError, OpenReadError, OpenWriteError};
use tantivy::directory::{FileHandle, OwnedBytes, RamDirectory, WatchCallback, WatchHandle, WritePtr};
use tantivy::index::{SegmentComponent, SegmentId};
use tantivy::indexer::SegmentWriter;
use tantivy::postings::InvertedIndexSerializer;
use tantivy::schema::{Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{Directory, Index, IndexSettings, Segment};

use super::Vocabulary;
use crate::index::pack::Pack;

/// tantivy's file extensions, which name the sections too.
pub(in crate::index) const SECTIONS: [&str; 3] = ["term", "idx", "pos"];
const COMPONENTS: [SegmentComponent; 3] =
    [SegmentComponent::Terms, SegmentComponent::Postings, SegmentComponent::Positions];

static SEGMENT: LazyLock<SegmentId> = LazyLock::new(SegmentId::generate_random);

/// A segment that has no files yet, in a new index.
fn new_segment() -> tantivy::Result<(RamDirectory, Segment)> {
    let mut schema = Schema::builder();
    let counted = TextFieldIndexing::default().set_index_option(IndexRecordOption::WithFreqs);
    schema.add_text_field("terms", TextOptions::default().set_indexing_options(counted));
    schema.add_bytes_field("keys", INDEXED);
    let directory = RamDirectory::create();
    let segment = segment_of(&Index::create(directory.clone(), schema.build(), IndexSettings::default())?);
    Ok((directory, segment))
}

/// Every file of an empty segment except [`SECTIONS`].
static SHELL: LazyLock<tantivy::Result<RamDirectory>> = LazyLock::new(|| {
    let (directory, segment) = new_segment()?;
    SegmentWriter::for_segment(1 << 20, segment.clone())?.finalize()?;
    for component in COMPONENTS {
        directory.delete(&segment.relative_path(component)).map_err(io::Error::other)?;
    }
    Ok(directory)
});

pub(super) fn field(vocabulary: Vocabulary) -> Field {
    Field::from_field_id(vocabulary as u32)
}

fn segment_of(index: &Index) -> Segment {
    index.segment(index.new_segment_meta(*SEGMENT, 0))
}

/// The files, in the order of [`SECTIONS`], that `fill` produces.
pub(super) fn write(
    fill: impl FnOnce(&mut InvertedIndexSerializer) -> io::Result<()>,
) -> tantivy::Result<Vec<OwnedBytes>> {
    let (directory, segment) = new_segment()?;
    let mut serializer = InvertedIndexSerializer::open(&segment)?;
    fill(&mut serializer)?;
    serializer.close()?;
    COMPONENTS
        .into_iter()
        .map(|component| Ok(directory.open_read(&segment.relative_path(component))?.read_bytes()?))
        .collect()
}

pub(super) fn read(pack: &Arc<Pack>) -> tantivy::Result<Segment> {
    Ok(segment_of(&Index::open(Overlay { shell: SHELL.clone()?, pack: Arc::clone(pack) })?))
}

/// The shell, with a pack's sections in place of the files that it lacks.
#[derive(Clone, Debug)]
struct Overlay {
    shell: RamDirectory,
    pack: Arc<Pack>,
}

impl Directory for Overlay {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        match SECTIONS.iter().find(|&&name| path.extension().is_some_and(|extension| extension == name)) {
            Some(name) => Ok(Arc::new(OwnedBytes::new(self.pack.map.clone()).slice(self.pack.range(name)))),
            None => self.shell.get_file_handle(path),
        }
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        self.shell.atomic_read(path)
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        self.shell.exists(path)
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        Err(DeleteError::FileDoesNotExist(path.to_owned()))
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        Err(OpenWriteError::wrap_io_error(io::ErrorKind::ReadOnlyFilesystem.into(), path.to_owned()))
    }

    fn atomic_write(&self, _: &Path, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }

    fn watch(&self, _: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }
}
