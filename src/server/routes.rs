//! The `/v1` API. Its OpenAPI description is generated from these handlers.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequestParts, Query, RawPathParams, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post, put};
use axum::{Extension, Json, Router};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{IntoParams, IntoResponses, OpenApi, ToSchema};

use super::failure::{ErrorBody, Failure};
use super::guard::{self, Caller, LARGE_BODY, parse, read_body, read_json};
use super::session::Session;
use super::{App, dify, mcp, pages};
use crate::sync::SyncReport;
use crate::{
    AddReport, AuditEntry, Document, Error, Fact, ForgetReport, ForgetRequest, Mode, PackedContext, Profile,
    SearchRequest, SearchResponse, Settings, Stats, Viewer, WordList,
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
    pages::router()
        .route("/v1/indexes", get(indexes))
        .nest("/v1/indexes/{name}", index)
        .route("/metrics", get(async |State(app): State<Arc<App>>| app.metrics.render()))
        .route("/retrieval", post(dify::retrieve))
        // Some versions of Dify keep the endpoint's trailing slash.
        .route("//retrieval", post(dify::retrieve))
        .route_service("/mcp", mcp::service(app.clone()))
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

pub(super) fn description() -> utoipa::openapi::OpenApi {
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

    /// A body is read only in its turn, and a large one counts for several, which bounds the memory that writes take.
    async fn write<T: Send + 'static>(
        self,
        body: Body,
        work: impl FnOnce(&Session, &[u8]) -> Result<T, Failure> + Send + 'static,
    ) -> Reply<T> {
        self.session.writer()?;
        let size = body.size_hint().upper().map_or(LARGE_BODY, |size| LARGE_BODY.min(size as usize));
        let turn = self.app.writes.enter(1 + (size >> 21) as u32).await?;
        let bytes = read_body(body, LARGE_BODY).await?;
        turn.run(move || work(&self.session, &bytes)).await.map(Json)
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Who {
    /// The scope to act for.
    scope: Option<String>,
    /// The groups to act for, separated by commas.
    groups: Option<String>,
    /// For a history: the fact's key.
    key: Option<String>,
}

impl From<Who> for Viewer {
    fn from(who: Who) -> Self {
        Self {
            scope: who.scope,
            groups: who.groups.iter().flat_map(|groups| groups.split_terminator(',')).map(Into::into).collect(),
        }
    }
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
#[serde(deny_unknown_fields)]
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
    let request = read_json(body).await?;
    // Answering in place saves two changes of thread.
    if is_brief(&request) {
        return call.session.search(request).map(Json);
    }
    call.read(|session| session.search(request)).await
}

/// Whether a search is small enough for a network thread, and needs no model and no filter.
fn is_brief(request: &SearchRequest) -> bool {
    (request.mode == Mode::Lexical || request.vector.is_some())
        && request.filter.is_none()
        && request.groups.len() <= 16
        && request.query.len() <= 256
        && request.hits_wanted() <= 100
}

/// Packs pinned facts and hits into a budget of characters.
#[utoipa::path(post, path = "/v1/indexes/{name}/context", params(Named, Budget), request_body = SearchRequest, responses((status = 200, body = PackedContext), Failures))]
async fn context(call: Call, body: Body) -> Reply<PackedContext> {
    let (Budget { budget }, request) = (call.query()?, read_json(body).await?);
    call.read(move |session| session.context(request, budget.unwrap_or(PackedContext::DEFAULT_BUDGET))).await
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
    let Json(report) = call
        .write(body, |session, bytes| match parse(bytes)? {
            Value::Array(documents) => session.add(documents),
            _ => Err(Error::invalid("expected a JSON array of documents").into()),
        })
        .await?;
    let Some(first) = report.rejected.first() else { return Ok(Json(report).into_response()) };
    let status = if first.code == "forbidden" { StatusCode::FORBIDDEN } else { StatusCode::UNPROCESSABLE_ENTITY };
    let error = Failure::new(status, first.code, format!("document {}: {}", first.position, first.message));
    Ok((status, Json(PartlyWritten { error, report })).into_response())
}

/// A document as it was given.
#[utoipa::path(get, path = "/v1/indexes/{name}/documents/{id}", params(Named, ("id" = String, Path), Who), responses((status = 200, body = Document), Failures))]
async fn fetch(call: Call) -> Reply<Document> {
    let (id, who) = (call.id.clone(), call.query::<Who>()?);
    call.read(move |session| session.get(&id, who.into())).await
}

/// Deletes a document.
#[utoipa::path(delete, path = "/v1/indexes/{name}/documents/{id}", params(Named, ("id" = String, Path), Who), responses((status = 200, body = Deleted), Failures))]
async fn delete(call: Call) -> Reply<Deleted> {
    let (id, who) = (call.id.clone(), call.query::<Who>()?);
    call.write(Body::empty(), move |session, _| session.delete(&id, who.scope).map(|()| Deleted { deleted: 1 })).await
}

/// Indexes the body as the file `uploads/{id}`; its extension gives its format.
#[utoipa::path(put, path = "/v1/indexes/{name}/files/{id}", params(Named, ("id" = String, Path)),
    request_body(content = String, content_type = "application/octet-stream"), responses((status = 200, body = SyncReport), Failures))]
async fn upload(call: Call, body: Body) -> Reply<SyncReport> {
    let name = call.id.clone();
    call.write(body, move |session, bytes| session.upload(&name, bytes)).await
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
    call.write(body, move |session, bytes| {
        let given: ListText = crate::from_json(parse(bytes)?)?;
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
    call.write(body, |session, bytes| Ok(session.whole(true)?.update_settings(parse(bytes)?)?)).await
}

/// The versions of the fact `key`, oldest first.
#[utoipa::path(get, path = "/v1/indexes/{name}/history", params(Named, Who), responses((status = 200, body = Vec<Fact>), Failures))]
async fn history(call: Call) -> Reply<Vec<Fact>> {
    let mut who: Who = call.query()?;
    let key = who.key.take().ok_or_else(|| Error::invalid("a history needs a `key`"))?;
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
    call.write(body, |session, bytes| session.forget(crate::from_json(parse(bytes)?)?)).await
}

/// Freezes or thaws a scope.
#[utoipa::path(post, path = "/v1/indexes/{name}/freeze", params(Named), request_body = Freeze, responses((status = 200, body = Freeze), Failures))]
async fn freeze(call: Call, body: Body) -> Reply<Freeze> {
    call.write(body, |session, bytes| {
        let asked: Freeze = crate::from_json(parse(bytes)?)?;
        session.set_frozen(&asked.scope, asked.frozen).map(|()| asked)
    })
    .await
}

/// The log of erasures, verified.
#[utoipa::path(get, path = "/v1/indexes/{name}/audit", params(Named), responses((status = 200, body = Vec<AuditEntry>), Failures))]
async fn audit(call: Call) -> Reply<Vec<AuditEntry>> {
    call.read(|session| Ok(session.whole(false)?.audit_log()?)).await
}
