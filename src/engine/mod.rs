//! [`Index`], which ties the stages together. Each file here is one group of its methods.

mod hits;
mod inspect;
mod prepare;
mod search;
mod upkeep;
mod write;

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

pub use self::inspect::{CheckReport, Stats};
#[cfg(feature = "files")]
pub(crate) use self::prepare::Entry;
pub use self::write::{AddReport, Rejection};
#[cfg(feature = "files")]
pub(crate) use self::write::{Batch, FileChange, Outcome};
use crate::embed::{ModelRecord, Vectors};
use crate::error::require;
use crate::index::{Manifest, Snapshot, Store, keys};
use crate::query::Lexicon;
use crate::time::Clock;
use crate::{Document, Embedder, Error, Observer, Result, Settings, Viewer, WordList};

/// How to open an index.
#[derive(Clone, Default)]
pub struct Options {
    /// Makes the index if the folder has none.
    pub create: bool,
    /// A hub id, a folder, an OpenAI-compatible URL, `external` or `none`. For a new index, `None` is the default
    /// model. An existing index accepts only its own model, which may have moved.
    pub model: Option<String>,
    /// Receives progress and can stop long calls.
    pub observer: Option<Arc<dyn Observer>>,
    /// Makes writes return once their text is committed. [`Index::finish`] then fills in vectors and merges.
    pub no_wait: bool,
}

impl Options {
    /// Opens the index in `folder`. It takes no lock, and works on read-only media.
    pub fn open(self, folder: impl AsRef<Path>) -> Result<Index> {
        let (folder, observer) = (folder.as_ref(), self.observer.unwrap_or_else(|| Arc::new(())));
        let (store, loaded) = match Store::open(folder) {
            Err(Error::NoIndex(_)) if self.create => {
                Store::check_vacant(folder)?;
                let (vectors, embedder) = load_model(self.model.as_deref(), &*observer)?;
                (
                    Store::create(folder, &Manifest::new(vectors.clone(), Settings::default()))?,
                    embedder.map(|embedder| (vectors, embedder)),
                )
            }
            opened => (opened?, None),
        };
        let is_new_model = loaded.is_some();
        let index =
            Index { store, observer, waits: !self.no_wait, embedder: Mutex::new(loaded), lexicon: Mutex::default() };
        self.model.filter(|_| !is_new_model).map_or(Ok(()), |model| index.adopt(&model))?;
        Ok(index)
    }
}

/// An index in a folder. Share it between threads; other processes may open the same folder.
pub struct Index {
    pub(crate) store: Store,
    pub(crate) observer: Arc<dyn Observer>,
    waits: bool,
    /// Loaded when first needed, and again if another process changes the model.
    embedder: Mutex<Option<(Vectors, Arc<Embedder>)>>,
    lexicon: Mutex<(u64, Arc<Lexicon>)>,
}

impl Index {
    /// Opens an index that exists.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Options::default().open(folder)
    }

    /// Opens an index, making it first if need be. See [`Options::model`].
    pub fn create(folder: impl AsRef<Path>, model: Option<&str>) -> Result<Self> {
        Options { create: true, model: model.map(Into::into), ..Options::default() }.open(folder)
    }

    /// The index's folder.
    pub fn path(&self) -> &Path {
        &self.store.folder
    }

    /// A document as it was given. This is the owner's view: `readers` do not hide it.
    pub fn get(&self, id: &str, scope: Option<&str>) -> Result<Option<Document>> {
        let snapshot = self.store.snapshot()?;
        snapshot.row_with(&keys::document(scope, id)).map(|row| snapshot.document(row)).transpose()
    }

    /// A document that `viewer` may see: of their scope, else unscoped.
    pub fn get_as(&self, id: &str, viewer: &Viewer) -> Result<Option<Document>> {
        let snapshot = self.store.snapshot()?;
        let visible = crate::lifecycle::reader(&snapshot, viewer)?.visible;
        let mut rows = [viewer.scope.as_deref(), None]
            .into_iter()
            .filter_map(|scope| snapshot.row_with(&keys::document(scope, id)));
        rows.find(|&row| visible.contains(row)).map(|row| snapshot.document(row)).transpose()
    }

    /// The current settings.
    pub fn settings(&self) -> Result<Settings> {
        Ok(self.store.snapshot()?.manifest.settings.clone())
    }

    /// Replaces the settings.
    pub fn set_settings(&self, settings: Settings) -> Result<()> {
        self.edit_settings(|_| Ok(settings)).map(drop)
    }

    /// Changes the settings that a JSON object names, and returns them all. Single weights can be named too.
    pub fn update_settings(&self, changes: Value) -> Result<Settings> {
        self.edit_settings(|current| {
            let (mut merged, Value::Object(changes)) = (json!(current), changes) else {
                return Err(Error::invalid("expected a JSON object"));
            };
            for (name, value) in changes {
                match (value, &mut merged[&name]) {
                    (Value::Object(weights), Value::Object(known)) if name == "weights" => known.extend(weights),
                    (value, known) => *known = value,
                }
            }
            crate::from_json(merged)
        })
    }

    pub(crate) fn edit_settings(&self, edit: impl FnOnce(Settings) -> Result<Settings>) -> Result<Settings> {
        self.store.write(|transaction| {
            let current = &transaction.snapshot.manifest.settings;
            let settings = edit(current.clone())?;
            settings.check()?;
            let may_change_zone = transaction.snapshot.documents().next().is_none();
            require!(
                settings.time_zone == current.time_zone || may_change_zone,
                "dates are indexed in the old time zone; `laozhen reindex --time-zone` changes it"
            );
            transaction.manifest().settings = settings.clone();
            Ok(settings)
        })
    }

    /// A clock in the index's zone. `now` is as in a request.
    pub fn clock(&self, now: Option<&str>) -> Result<Clock> {
        self.store.snapshot()?.clock.at(now)
    }

    /// The index's own synonyms or words, as they were given.
    pub fn word_list(&self, list: WordList) -> Result<String> {
        word_list(&*self.store.snapshot()?, list)
    }

    /// Replaces the index's own synonyms or words. The next search of any process uses them.
    pub fn set_word_list(&self, list: WordList, text: &str) -> Result<()> {
        self.edit_word_list(list, text, |_| text.to_owned())
    }

    /// Adds lines to the index's own synonyms or words.
    pub fn extend_word_list(&self, list: WordList, text: &str) -> Result<()> {
        self.edit_word_list(list, text, |known| {
            let lines: std::collections::HashSet<&str> = known.lines().collect();
            known
                .lines()
                .chain(text.lines().filter(|line| !lines.contains(line)))
                .flat_map(|line| [line, "\n"])
                .collect()
        })
    }

    fn edit_word_list(&self, list: WordList, given: &str, edit: impl FnOnce(&str) -> String) -> Result<()> {
        let check =
            |text: &str| if list == WordList::Synonyms { Lexicon::new(text, "") } else { Lexicon::new("", text) };
        check(given)?;
        self.store.write(|transaction| {
            let text = edit(&word_list(&transaction.snapshot, list)?);
            check(&text)?;
            let manifest = transaction.manifest();
            manifest.lexicon_revision =
                xxhash_rust::xxh3::xxh3_64(format!("{} {list:?} {text}", manifest.lexicon_revision).as_bytes());
            transaction.put_record(keys::record(&[list.name()]), &text)
        })
    }

    /// Loads the dictionaries and the model now, so that the first search does not.
    pub fn warm_up(&self) -> Result<()> {
        let snapshot = self.store.snapshot()?;
        rayon::spawn(Lexicon::warm_up);
        self.embedder(&snapshot)?;
        Lexicon::warm_up();
        Ok(())
    }

    fn lexicon(&self, snapshot: &Snapshot) -> Result<Arc<Lexicon>> {
        let mut cached = self.lexicon.lock();
        if cached.0 != snapshot.manifest.lexicon_revision {
            let lexicon =
                Lexicon::new(&word_list(snapshot, WordList::Synonyms)?, &word_list(snapshot, WordList::Words)?)?;
            *cached = (snapshot.manifest.lexicon_revision, Arc::new(lexicon));
        }
        Ok(Arc::clone(&cached.1))
    }

    /// The index's model, or `None` if it has none of its own.
    fn embedder(&self, snapshot: &Snapshot) -> Result<Option<Arc<Embedder>>> {
        let Vectors::Model(record) = &snapshot.manifest.vectors else { return Ok(None) };
        let mut cached = self.embedder.lock();
        if cached.as_ref().is_none_or(|(vectors, _)| *vectors != snapshot.manifest.vectors) {
            let embedder = Embedder::load(Some(&record.source), &*self.observer)?;
            record.verify(&embedder)?;
            *cached = Some((snapshot.manifest.vectors.clone(), Arc::new(embedder)));
        }
        Ok(cached.as_ref().map(|(_, embedder)| Arc::clone(embedder)))
    }

    /// Accepts `model` if it is the index's own, perhaps in another place, and remembers that place if it can.
    fn adopt(&self, model: &str) -> Result<()> {
        let vectors = self.store.snapshot()?.manifest.vectors.clone();
        let record = match &vectors {
            _ if vectors.name() == model => return Ok(()),
            Vectors::Model(record) if !["none", "external"].contains(&model) => record,
            _ => {
                return Err(Error::Invalid(format!(
                    "the index's model is {}, not {model}; `laozhen reindex --model` changes it",
                    vectors.name()
                )));
            }
        };
        let embedder = Embedder::load(Some(model), &*self.observer)?;
        record.verify(&embedder)?;
        let moved = Vectors::Model(record.moved_to(&embedder));
        let remember = || {
            self.store.write(|transaction| {
                let is_current = transaction.snapshot.manifest.vectors == vectors;
                Ok(is_current.then(|| transaction.manifest().vectors = moved.clone()).is_some())
            })
        };
        let is_remembered = moved != vectors && remember().unwrap_or(false);
        *self.embedder.lock() = Some((if is_remembered { moved } else { vectors }, Arc::new(embedder)));
        Ok(())
    }
}

fn word_list(snapshot: &Snapshot, list: WordList) -> Result<String> {
    Ok(snapshot.record(&keys::record(&[list.name()]))?.unwrap_or_default())
}

fn load_model(model: Option<&str>, observer: &dyn Observer) -> Result<(Vectors, Option<Arc<Embedder>>)> {
    Ok(match model {
        Some("none") => (Vectors::None, None),
        Some("external") => (Vectors::External { dimensions: None }, None),
        _ => {
            let embedder = Embedder::load(model, observer)?;
            (Vectors::Model(ModelRecord::new(&embedder, model.is_none())?), Some(Arc::new(embedder)))
        }
    })
}
