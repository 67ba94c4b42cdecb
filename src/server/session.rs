//! One caller's use of one index. HTTP, Dify and MCP all go through here, so each check is written once.

use std::sync::Arc;

use serde_json::Value;

use super::App;
use super::failure::Failure;
use super::guard::Caller;
use super::keys::allow;
use super::served::Served;
use crate::index::Header;
use crate::sync::{SyncReport, UPLOADS};
use crate::time::Clock;
use crate::{
    AddReport, Document, Fact, ForgetReport, ForgetRequest, Index, PackedContext, Profile, SearchRequest,
    SearchResponse, Stats, Viewer,
};

type Result<T> = std::result::Result<T, Failure>;

pub(super) struct Session {
    served: Arc<Served>,
    caller: Caller,
}

impl App {
    /// An index that the caller may not use does not exist for them.
    pub(super) fn session(&self, caller: Caller, name: &str) -> Result<Session> {
        let served = self
            .indexes
            .get(name)
            .filter(|_| caller.access.may_use(name))
            .ok_or_else(|| Failure::not_found("index"))?;
        Ok(Session { served: served.clone(), caller })
    }

    pub(super) fn names_for(&self, caller: &Caller) -> Vec<String> {
        self.indexes.keys().filter(|name| caller.access.may_use(name)).cloned().collect()
    }
}

impl Session {
    fn confined(&self, request: SearchRequest) -> Result<SearchRequest> {
        let Viewer { scope, groups } = self.caller.access.viewer(request.viewer())?;
        Ok(SearchRequest { scope, groups, ..request })
    }

    pub fn search(&self, request: SearchRequest) -> Result<SearchResponse> {
        Ok(self.served.index.search(&self.confined(request)?)?)
    }

    pub fn context(&self, request: SearchRequest, budget: usize) -> Result<PackedContext> {
        Ok(self.served.index.context(&self.confined(request)?, budget)?)
    }

    pub fn get(&self, id: &str, viewer: Viewer) -> Result<Document> {
        self.served.index.get_as(id, &self.caller.access.viewer(viewer)?)?.ok_or_else(|| Failure::not_found("document"))
    }

    pub fn history(&self, key: &str, viewer: Viewer) -> Result<Vec<Fact>> {
        Ok(self.served.index.history(key, &self.caller.access.viewer(viewer)?)?)
    }

    pub fn profile(&self, viewer: Viewer) -> Result<Profile> {
        Ok(self.served.index.profile(&self.caller.access.viewer(viewer)?)?)
    }

    pub fn clock(&self) -> crate::Result<Clock> {
        self.served.index.clock(None)
    }

    pub fn stats(&self) -> Result<Stats> {
        Ok(self.served.index.stats_for(self.caller.access.bound.as_ref())?)
    }

    /// The index itself, for what concerns all of it.
    pub fn whole(&self, is_write: bool) -> Result<&Index> {
        self.caller.access.check_unbound()?;
        if is_write { self.writer().map(|_| &*self.served.index) } else { Ok(&self.served.index) }
    }

    /// The binding that confines the caller's writes, if they may write at all.
    pub fn writer(&self) -> Result<Option<&Viewer>> {
        self.caller.access.check_write()?;
        Ok(self.caller.access.bound.as_ref())
    }

    fn scope(&self, asked: Option<String>) -> Result<Option<String>> {
        Ok(self.caller.access.viewer(Viewer { scope: asked, groups: Vec::new() })?.scope)
    }

    pub fn add(&self, documents: Vec<Value>) -> Result<AddReport> {
        self.served.add(
            documents.into_iter().map(|document| Document::from_json(document, &[])).collect(),
            self.writer()?.cloned(),
        )
    }

    pub fn upload(&self, name: &str, bytes: &[u8]) -> Result<SyncReport> {
        let report = self.served.index.add_file_as(UPLOADS, name, bytes, self.writer()?)?;
        self.served.after_write(report.added > 0).map(|()| report)
    }

    pub fn delete(&self, id: &str, scope: Option<String>) -> Result<()> {
        match self.served.index.delete_as(&[id], self.scope(scope)?.as_deref(), self.writer()?)? {
            0 => Err(Failure::not_found("document")),
            _ => self.served.after_write(false),
        }
    }

    pub fn forget(&self, mut request: ForgetRequest) -> Result<ForgetReport> {
        let writer = self.writer()?;
        request.scope = self.scope(request.scope)?;
        // The log names the key, whoever the request claims to be.
        let actors: Vec<String> =
            self.caller.name.iter().map(|name| format!("key {name}")).chain(request.actor).collect();
        request.actor = (!actors.is_empty()).then(|| actors.join(" for "));
        let is_theirs = |Header { document, .. }: &Header| writer.is_none_or(|writer| writer.owns(document));
        let mut report = self.served.index.forget_within(&request, &is_theirs)?;
        // The entry counts every derived document, seen or not.
        report.audit.take_if(|_| writer.is_some());
        self.served.after_write(false).map(|()| report)
    }

    pub fn set_frozen(&self, scope: &str, is_frozen: bool) -> Result<()> {
        allow(
            self.writer()?.is_none_or(|writer| writer.scope.as_deref() == Some(scope) && writer.groups.is_empty()),
            "freeze or thaw that scope",
        )?;
        Ok(self.served.index.set_frozen(scope, is_frozen)?)
    }
}
