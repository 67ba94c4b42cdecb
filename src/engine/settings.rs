//! An index's settings, and its own synonyms and words.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::Index;
use super::access::{Regrant, synced_folders};
use crate::access::Rules;
use crate::error::{AtPath, require};
use crate::index::{Snapshot, keys};
use crate::query::Lexicon;
use crate::time::Clock;
use crate::{Error, Result, Settings, WordList};

impl Index {
    /// The current settings.
    pub fn settings(&self) -> Result<Settings> {
        Ok(self.store.snapshot()?.manifest.settings.clone())
    }

    /// Replaces the settings.
    pub fn set_settings(&self, mut settings: Settings) -> Result<()> {
        settings.reranker = settings.reranker.map(|source| self.usable_reranker(source)).transpose()?;
        self.edit_settings(|_| Ok(settings)).map(drop)
    }

    /// Changes the settings that a JSON object names, and returns them all. Single weights can be named too.
    pub fn update_settings(&self, mut changes: Value) -> Result<Settings> {
        if let Some(Value::String(source)) = changes.get_mut("reranker") {
            *source = self.usable_reranker(source.clone())?;
        }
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

    /// Loads a new reranker before any lock is taken, and gives the name by which any process finds it.
    fn usable_reranker(&self, mut source: String) -> Result<String> {
        if self.settings()?.reranker.as_ref() != Some(&source) {
            if Path::new(&source).is_dir() {
                source = std::path::absolute(&source).at(&source)?.to_string_lossy().into_owned();
            }
            self.reranker(&source).map_err(|error| error.within("`reranker`"))?;
        }
        Ok(source)
    }

    pub(crate) fn edit_settings(&self, edit: impl FnOnce(Settings) -> Result<Settings>) -> Result<Settings> {
        let settings = self.store.write(|transaction| {
            let current = &transaction.snapshot.manifest.settings;
            let settings = edit(current.clone())?;
            settings.check()?;
            let may_change_zone = transaction.snapshot.documents().next().is_none();
            require!(
                settings.time_zone == current.time_zone || may_change_zone,
                "dates are indexed in the old time zone; `laozhen reindex --time-zone` changes it"
            );
            if settings.rules != current.rules {
                let rules = Rules::new(&settings.rules, synced_folders(&transaction.snapshot)?)?;
                Regrant::new(transaction, &rules).files(None)?;
            }
            transaction.manifest().settings = settings.clone();
            Ok(settings)
        })?;
        self.tidy_if_idle();
        Ok(settings)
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

    pub(super) fn lexicon(&self, snapshot: &Snapshot) -> Result<Arc<Lexicon>> {
        let mut cached = self.lexicon.lock();
        if cached.0 != snapshot.manifest.lexicon_revision {
            let lexicon =
                Lexicon::new(&word_list(snapshot, WordList::Synonyms)?, &word_list(snapshot, WordList::Words)?)?;
            *cached = (snapshot.manifest.lexicon_revision, Arc::new(lexicon));
        }
        Ok(Arc::clone(&cached.1))
    }
}

fn word_list(snapshot: &Snapshot, list: WordList) -> Result<String> {
    Ok(snapshot.record(&keys::record(&[list.name()]))?.unwrap_or_default())
}
