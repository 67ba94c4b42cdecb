//! Fetches a model's files from Hugging Face or a mirror.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use ureq::Agent;

use super::folder::{LocalModel, ONNX_FILES, SAFETENSORS, read_json};
use super::http;
use crate::error::AtPath;
use crate::{Error, Observer, Result, Stage};

const REQUIRED: [&str; 2] = ["config.json", "tokenizer.json"];
const OPTIONAL: [&str; 6] = [
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
];

/// The cached folder of model `id`, fetched first if need be. `None` if the hub does not have the model.
pub(super) fn cached(id: &str, observer: &dyn Observer) -> Result<Option<PathBuf>> {
    let home =
        std::env::var_os("HF_HOME").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".cache/huggingface")));
    let cache = home
        .ok_or_else(|| Error::Model("there is no home folder to keep models in; set HF_HOME".into()))?
        .join("laozhen");
    let folder = cache.join(id.replace('/', "--"));
    if folder.exists() {
        return Ok(Some(folder));
    }
    fs::create_dir_all(&cache).at(&cache)?;
    // One process downloads while the others wait. The folder appears only when it is whole.
    let lock = fs::File::create(cache.join("download.lock")).at(&cache)?;
    lock.lock().at(&cache)?;
    if !folder.exists() {
        let partial = cache.join("partial");
        if partial.exists() {
            fs::remove_dir_all(&partial).at(&partial)?;
        }
        let endpoint = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
        let agent = http::agent(http::timeout("HF_HUB_DOWNLOAD_TIMEOUT", 60));
        let outcome =
            Download { id, endpoint: endpoint.trim_end_matches('/'), agent, target: &partial, observer }.model();
        if !matches!(outcome, Ok(true)) {
            // What cannot be removed now is removed by the next download.
            let _ = fs::remove_dir_all(&partial);
            return outcome.map(|_| None);
        }
        fs::rename(&partial, &folder).at(&folder)?;
    }
    Ok(Some(folder))
}

/// Copies a model's files to a folder that can be carried elsewhere.
pub(super) fn copy(from: &Path, to: &Path) -> Result<()> {
    for name in REQUIRED.iter().chain(&OPTIONAL).chain(&[SAFETENSORS]).chain(&ONNX_FILES) {
        let (source, target) = (from.join(name), to.join(name));
        if source.exists() && source.canonicalize().ok() != target.canonicalize().ok() {
            fs::create_dir_all(target.parent().unwrap_or(to)).at(to)?;
            fs::copy(&source, &target).at(&target)?;
        }
    }
    Ok(())
}

struct Download<'a> {
    id: &'a str,
    endpoint: &'a str,
    agent: Agent,
    target: &'a Path,
    observer: &'a dyn Observer,
}

impl Download<'_> {
    fn model(&self) -> Result<bool> {
        for name in REQUIRED {
            if !self.file(name)? {
                return Ok(false);
            }
        }
        for name in OPTIONAL {
            self.file(name)?;
        }
        for name in [SAFETENSORS].iter().chain(&ONNX_FILES) {
            if self.file(name)? {
                // A proxy's login page has no checksum to fail, and would stay in the cache for good.
                return LocalModel::load(self.target)
                    .map(|_| true)
                    .map_err(|cause| self.failed("a usable copy", cause));
            }
        }
        Ok(false)
    }

    /// Returns whether the hub has the file.
    fn file(&self, name: &str) -> Result<bool> {
        let url = format!("{}/{}/resolve/main/{name}", self.endpoint, self.id);
        let mut response = self.agent.get(&url).call().map_err(|cause| self.failed(name, cause))?;
        match response.status().as_u16() {
            200 => {}
            401 | 403 | 404 => return Ok(false),
            status => return Err(self.failed(name, format!("HTTP status {status}"))),
        }
        let path = self.target.join(name);
        fs::create_dir_all(path.parent().unwrap_or(self.target)).at(self.target)?;
        let mut file = fs::File::create(&path).at(&path)?;
        let total = response.body().content_length().unwrap_or(0) as usize;
        let (mut body, mut buffer, mut hasher, mut done) =
            (response.body_mut().as_reader(), vec![0; 1 << 18], Sha256::new(), 0);
        while let count @ 1.. = body.read(&mut buffer).map_err(|cause| self.failed(name, cause))? {
            file.write_all(&buffer[..count]).at(&path)?;
            hasher.update(&buffer[..count]);
            done += count;
            if total > 1 << 20 {
                self.observer.step(Stage::Download, done, total)?;
            }
        }
        file.sync_all().at(&path)?;
        let is_whole = if name.ends_with(".json") {
            read_json(&path).is_ok()
        } else {
            self.published_hash(&url).is_none_or(|expected| expected == crate::hex(&hasher.finalize()))
        };
        if is_whole { Ok(true) } else { Err(self.failed(name, "the download is damaged")) }
    }

    /// The SHA-256 of a large file, which the hub gives before it redirects.
    fn published_hash(&self, url: &str) -> Option<String> {
        let response = self.agent.head(url).config().max_redirects(0).build().call().ok()?;
        let tag = ["x-linked-etag", "etag"].iter().find_map(|&name| response.headers().get(name))?;
        Some(tag.to_str().ok()?.trim_matches('"').to_owned()).filter(|tag| tag.len() == 64)
    }

    fn failed(&self, name: &str, cause: impl std::fmt::Display) -> Error {
        Error::Model(format!("cannot fetch {name} of {} from {}: {cause}. {}", self.id, self.endpoint, super::WAYS_OUT))
    }
}
