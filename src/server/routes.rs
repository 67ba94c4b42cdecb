//! The `/v1` API. Its OpenAPI description is generated from these handlers.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRequestParts, Query, RawPathParams, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{any_service, get, post, put};
use axum::{Extension, Json, Router};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{IntoParams, IntoResponses, OpenApi, ToSchema};

use super::app::App;
use super::body::{self, Received};
use super::failure::{ErrorBody, Failure};
use super::keys::Caller;
use super::session::Session;
use super::{dify, guard, mcp, pages};
use crate::analysis::strict_utf8;
use crate::files::parse;
use crate::sync::{SyncReport, Upload};
use crate::{
    AddReport, AuditEntry, Document, Error, Fact, ForgetReport, ForgetRequest, PackedContext, Profile, SearchRequest,
    SearchResponse, Settings, Stats, Viewer, WordList,
};

type Reply<T> = Result<Json<T>, Failure>;

pub(super) fn router(app: Arc<App>) -> Router {
    let index = Router::new()
        .route("/search", post(search))
        .route("/context", post(context))
        .route("/documents", post(add))
        .route("/documents/{*id}", get(fetch).delete(delete))
        .route("/files/{*id}", put(upload))
        .route("/stats", get(stats))
        .route("/synonyms", get(synonyms).put(set_synonyms))
        .route("/words", get(words).put(set_words))
        .route("/settings", get(settings).put(set_settings))
        .route("/history", get(history))
        .route("/profile", get(profile))
        .route("/forget", post(forget))
        .route("/freeze", post(freeze))
        .route("/audit", get(audit));
    pages::router(description)
        .route("/v1/indexes", get(indexes))
        .nest("/v1/indexes/{name}", index)
        .route("/metrics", get(async |State(app): State<Arc<App>>| app.metrics.render()))
        .route("/retrieval", post(dify::retrieve))
        // Some versions of Dify keep the endpoint's trailing slash.
        .route("//retrieval", post(dify::retrieve))
        .route("/mcp", any_service(mcp::service(app.clone())).layer(axum::middleware::from_fn(mcp::receive)))
        .fallback(async || Failure::not_found("route"))
        .method_not_allowed_fallback(async || {
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "this route does not take that method")
        })
        .layer(axum::middleware::from_fn_with_state(app.clone(), guard::admit))
        .with_state(app)
}

#[derive(OpenApi)]
#[openapi(
    info(title = "Laozhen"),
    paths(indexes, search, context, add, fetch, delete, upload, stats, synonyms, set_synonyms, words, set_words, settings, set_settings, history, profile, forget, freeze, audit),
    components(schemas(ErrorBody)),
    security((), ("key" = []))
)]
struct Api;

fn description() -> utoipa::openapi::OpenApi {
    let mut api = Api::openapi();
    api.components
        .get_or_insert_default()
        .add_security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    api
}

#[derive(IntoResponses)]
#[expect(dead_code, reason = "it only describes the responses")]
enum Failures {
    /// The request is wrong, or not allowed.
    #[response(status = "4XX")]
    Caller(#[to_schema] ErrorBody),
    /// The server is overloaded or has failed.
    #[response(status = "5XX")]
    Server(#[to_schema] ErrorBody),
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes the parameter")]
struct Named {
    /// The name of the index's folder.
    name: String,
}

/// A request to one index.
struct Call {
    app: Arc<App>,
    session: Session,
    /// The rest of the path: a document's id or a file's name.
    id: String,
    uri: axum::http::Uri,
}

impl FromRequestParts<Arc<App>> for Call {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        let params = RawPathParams::from_request_parts(parts, app).await.map_err(Error::invalid)?;
        let param = |wanted: &str| {
            params.iter().find(|&(name, _)| name == wanted).map(|(_, value)| value.to_owned()).unwrap_or_default()
        };
        let session = app
            .session(parts.extensions.remove::<Caller>().ok_or_else(|| Failure::not_found("route"))?, &param("name"))?;
        Ok(Self { app: app.clone(), session, id: param("id"), uri: parts.uri.clone() })
    }
}

impl Call {
    fn query<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        Ok(Query::try_from_uri(&self.uri).map_err(Error::invalid)?.0)
    }

    async fn read<T: Send + 'static>(
        self,
        work: impl FnOnce(&Session) -> Result<T, Failure> + Send + 'static,
    ) -> Reply<T> {
        self.app.reads.enter(1).await?.run(move || work(&self.session)).await.map(Json)
    }

    async fn write<T: Send + 'static>(
        self,
        body: Body,
        work: impl FnOnce(&Session, Received) -> Result<T, Failure> + Send + 'static,
    ) -> Reply<T> {
        let received = self.receive(body).await?;
        self.write_received(received, work).await
    }

    async fn receive(&self, body: Body) -> Result<Received, Failure> {
        self.session.writer()?;
        body::receive(body, body::LARGE).await
    }

    /// A large body counts for several writes, which bounds the memory that they take together.
    async fn write_received<T: Send + 'static>(
        self,
        received: Received,
        work: impl FnOnce(&Session, Received) -> Result<T, Failure> + Send + 'static,
    ) -> Reply<T> {
        let turn = self.app.writes.enter(1 + (received.size >> 21) as u32).await?;
        turn.run(move || work(&self.session, received)).await.map(Json)
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Who {
    /// The scope to act for.
    scope: Option<String>,
    /// The groups to act for, separated by commas.
    groups: Option<String>,
}

impl From<Who> for Viewer {
    fn from(who: Who) -> Self {
        Self { scope: who.scope, groups: who.groups.as_deref().map(names).unwrap_or_default() }
    }
}

fn names(joined: &str) -> Vec<String> {
    joined.split_terminator([',', '，', '、']).map(|name| name.trim().into()).collect()
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct InScope {
    /// The document's scope.
    scope: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OfFact {
    /// The fact's key.
    key: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Audience {
    /// The groups that may read the file, separated by commas. Without it, a file keeps those of the one it replaces.
    readers: Option<String>,
    /// The scope to file it under.
    scope: Option<String>,
    /// Drops the readers of the file that it replaces.
    public: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct Indexes {
    indexes: Vec<String>,
    can_write: bool,
    /// Whether the key is tied to a scope or groups.
    is_bound: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ListText {
    text: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Budget {
    /// The most characters to return; 2,000 unless given.
    budget: Option<usize>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Freeze {
    scope: String,
    frozen: bool,
}

#[derive(Serialize, ToSchema)]
struct Deleted {
    deleted: usize,
}

/// The indexes that the caller may use.
#[utoipa::path(get, path = "/v1/indexes", responses((status = 200, body = Indexes), Failures))]
async fn indexes(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>) -> Json<Indexes> {
    Json(Indexes {
        indexes: app.names_for(&caller),
        can_write: caller.access.can_write,
        is_bound: caller.access.bound.is_some(),
    })
}

/// Searches.
#[utoipa::path(post, path = "/v1/indexes/{name}/search", params(Named), request_body = SearchRequest, responses((status = 200, body = SearchResponse), Failures))]
async fn search(call: Call, body: Body) -> Reply<SearchResponse> {
    let received = body::receive(body, body::SMALL).await?;
    call.read(|session| session.search(received.json()?)).await
}

/// Packs pinned facts and hits into a budget of characters.
#[utoipa::path(post, path = "/v1/indexes/{name}/context", params(Named, Budget), request_body = SearchRequest, responses((status = 200, body = PackedContext), Failures))]
async fn context(call: Call, body: Body) -> Reply<PackedContext> {
    let (Budget { budget }, received) = (call.query()?, body::receive(body, body::SMALL).await?);
    call.read(move |session| session.context(received.json()?, budget.unwrap_or(PackedContext::DEFAULT_BUDGET))).await
}

#[derive(Serialize, ToSchema)]
struct PartlyWritten {
    /// The first rejection.
    error: Failure,
    #[serde(flatten)]
    report: AddReport,
}

/// Adds or replaces documents. They are durable and searchable when it answers.
///
/// If some are rejected, the others are kept and the status is 422, or 403 where the key is the cause.
#[utoipa::path(post, path = "/v1/indexes/{name}/documents", params(Named), request_body = Vec<Document>,
    responses((status = 200, body = AddReport), (status = 422, body = PartlyWritten), Failures))]
async fn add(call: Call, body: Body) -> Result<Response, Failure> {
    let Json(report) = call.write(body, |session, received| session.add(listed_values(received.bytes()?)?)).await?;
    let Some(first) = report.rejected.first() else { return Ok(Json(report).into_response()) };
    let status = if first.code == "forbidden" { StatusCode::FORBIDDEN } else { StatusCode::UNPROCESSABLE_ENTITY };
    let error = Failure::new(status, first.code, format!("document {}: {}", first.position, first.message));
    Ok((status, Json(PartlyWritten { error, report })).into_response())
}

/// The items of a JSON array, each parsed only when it is wanted.
fn listed_values(bytes: Vec<u8>) -> crate::Result<impl ExactSizeIterator<Item = crate::Result<serde_json::Value>>> {
    let text = strict_utf8(&bytes).map_err(|error| error.within("the body"))?;
    crate::error::require!(text.trim_start().starts_with('['), "expected a JSON array of documents");
    let place = |item: &str| (item.as_ptr().addr() - bytes.as_ptr().addr(), item.len());
    let places: Vec<_> = parse::list(text).map_err(|error| error.within("the body"))?.into_iter().map(place).collect();
    Ok(places.into_iter().map(move |(start, length)| parse::record(strict_utf8(&bytes[start..][..length])?)))
}

/// A document as it was given.
#[utoipa::path(get, path = "/v1/indexes/{name}/documents/{id}", params(Named, ("id" = String, Path), Who), responses((status = 200, body = Document), Failures))]
async fn fetch(call: Call) -> Reply<Document> {
    let (id, who) = (call.id.clone(), call.query::<Who>()?);
    call.read(move |session| session.get(&id, who.into())).await
}

/// Deletes a document.
#[utoipa::path(delete, path = "/v1/indexes/{name}/documents/{id}", params(Named, ("id" = String, Path), InScope), responses((status = 200, body = Deleted), Failures))]
async fn delete(call: Call) -> Reply<Deleted> {
    let (id, InScope { scope }) = (call.id.clone(), call.query()?);
    call.write(Body::empty(), move |session, _| session.delete(&id, scope).map(|()| Deleted { deleted: 1 })).await
}

/// Indexes the body as the file `uploads/{id}`; its extension gives its format.
#[utoipa::path(put, path = "/v1/indexes/{name}/files/{id}", params(Named, ("id" = String, Path), Audience),
    request_body(content = String, content_type = "application/octet-stream"), responses((status = 200, body = SyncReport), Failures))]
async fn upload(call: Call, body: Body) -> Reply<SyncReport> {
    let (name, Audience { readers, scope, public }) = (call.id.clone(), call.query()?);
    let upload = Upload { readers: readers.as_deref().map(names), scope, public: public.unwrap_or(false) };
    let received = call.receive(body).await?;
    let turn = call.app.uploads.enter(if received.size > body::SMALL { 2 } else { 1 }).await?;
    call.write_received(received, move |session, received| {
        let report = session.upload(&name, &received.bytes()?, &upload)?;
        drop(turn);
        if report.embedded > 0 { session.await_vectors().map(|()| report) } else { Ok(report) }
    })
    .await
}

/// The figures of what the caller may see.
#[utoipa::path(get, path = "/v1/indexes/{name}/stats", params(Named), responses((status = 200, body = Stats), Failures))]
async fn stats(call: Call) -> Reply<Stats> {
    call.read(Session::stats).await
}

async fn word_list(call: Call, list: WordList) -> Reply<ListText> {
    call.read(move |session| Ok(ListText { text: session.whole(false)?.word_list(list)? })).await
}

async fn set_word_list(call: Call, body: Body, list: WordList) -> Reply<ListText> {
    call.write(body, move |session, received| {
        let given: ListText = received.json()?;
        Ok(session.whole(true)?.set_word_list(list, &given.text).map(|()| given)?)
    })
    .await
}

/// The index's own synonyms, in Solr format.
#[utoipa::path(get, path = "/v1/indexes/{name}/synonyms", params(Named), responses((status = 200, body = ListText), Failures))]
async fn synonyms(call: Call) -> Reply<ListText> {
    word_list(call, WordList::Synonyms).await
}

/// Replaces the index's own synonyms.
#[utoipa::path(put, path = "/v1/indexes/{name}/synonyms", params(Named), request_body = ListText, responses((status = 200, body = ListText), Failures))]
async fn set_synonyms(call: Call, body: Body) -> Reply<ListText> {
    set_word_list(call, body, WordList::Synonyms).await
}

/// The index's own words, in jieba format.
#[utoipa::path(get, path = "/v1/indexes/{name}/words", params(Named), responses((status = 200, body = ListText), Failures))]
async fn words(call: Call) -> Reply<ListText> {
    word_list(call, WordList::Words).await
}

/// Replaces the index's own words.
#[utoipa::path(put, path = "/v1/indexes/{name}/words", params(Named), request_body = ListText, responses((status = 200, body = ListText), Failures))]
async fn set_words(call: Call, body: Body) -> Reply<ListText> {
    set_word_list(call, body, WordList::Words).await
}

/// The index's settings.
#[utoipa::path(get, path = "/v1/indexes/{name}/settings", params(Named), responses((status = 200, body = Settings), Failures))]
async fn settings(call: Call) -> Reply<Settings> {
    call.read(|session| Ok(session.whole(false)?.settings()?)).await
}

/// Changes the settings that the body names, and leaves the others.
#[utoipa::path(put, path = "/v1/indexes/{name}/settings", params(Named), request_body = Settings, responses((status = 200, body = Settings), Failures))]
async fn set_settings(call: Call, body: Body) -> Reply<Settings> {
    call.write(body, |session, received| Ok(session.whole(true)?.update_settings(received.json()?)?)).await
}

/// The versions of the fact `key`, oldest first.
#[utoipa::path(get, path = "/v1/indexes/{name}/history", params(Named, OfFact, Who), responses((status = 200, body = Vec<Fact>), Failures))]
async fn history(call: Call) -> Reply<Vec<Fact>> {
    let (OfFact { key }, who): (_, Who) = (call.query()?, call.query()?);
    call.read(move |session| session.history(&key, who.into())).await
}

/// What is held about a scope.
#[utoipa::path(get, path = "/v1/indexes/{name}/profile", params(Named, Who), responses((status = 200, body = Profile), Failures))]
async fn profile(call: Call) -> Reply<Profile> {
    let who: Who = call.query()?;
    call.read(|session| session.profile(who.into())).await
}

/// Erases documents, their versions and what derives from them.
#[utoipa::path(post, path = "/v1/indexes/{name}/forget", params(Named), request_body = ForgetRequest, responses((status = 200, body = ForgetReport), Failures))]
async fn forget(call: Call, body: Body) -> Reply<ForgetReport> {
    call.write(body, |session, received| session.forget(received.json()?)).await
}

/// Freezes or thaws a scope.
#[utoipa::path(post, path = "/v1/indexes/{name}/freeze", params(Named), request_body = Freeze, responses((status = 200, body = Freeze), Failures))]
async fn freeze(call: Call, body: Body) -> Reply<Freeze> {
    call.write(body, |session, received| {
        let asked: Freeze = received.json()?;
        session.set_frozen(&asked.scope, asked.frozen).map(|()| asked)
    })
    .await
}

/// The log of erasures, verified.
#[utoipa::path(get, path = "/v1/indexes/{name}/audit", params(Named), responses((status = 200, body = Vec<AuditEntry>), Failures))]
async fn audit(call: Call) -> Reply<Vec<AuditEntry>> {
    call.read(|session| Ok(session.whole(false)?.audit_log()?)).await
}
