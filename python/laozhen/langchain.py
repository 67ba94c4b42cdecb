"""A LangChain vector store and retriever. They need `pip install laozhen[langchain]`."""

import tempfile
import uuid
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import Any, Self

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import run_in_executor
from langchain_core.vectorstores import VectorStore

from laozhen import Index
from laozhen._frameworks import citation


class LaozhenVectorStore(VectorStore):
    """Hybrid search behind LangChain's store interface. Searches take any request field, such as `filter`.

    With `embedding`, its vectors are used; without, the index's own `model`. With no `path` the index is temporary.
    """

    def __init__(
        self,
        path: str | PathLike[str] | None = None,
        embedding: Embeddings | None = None,
        *,
        model: str | None = None,
        scope: str | None = None,
    ) -> None:
        if path is None:
            self._scratch = tempfile.TemporaryDirectory()
            path = self._scratch.name
        self.index = Index(path, "external" if embedding else model)
        self._embedding = embedding
        self._scope = scope

    @property
    def embeddings(self) -> Embeddings | None:
        return self._embedding

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings | None = None,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **options: Any,
    ) -> Self:
        store = cls(embedding=embedding, **options)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: Sequence[str | None] | None = None,
        batch_size: int | None = None,
        **fields: Any,
    ) -> list[str]:
        """`fields`, such as `readers`, are given to every document. `batch_size` has no effect."""
        texts = list(texts)
        kept_ids = [id or str(uuid.uuid4()) for id in ids or [None] * len(texts)]
        documents = [
            {"id": id, "text": text, "metadata": metadata, "scope": self._scope, **fields}
            for id, text, metadata in zip(kept_ids, texts, metadatas or [{}] * len(texts), strict=True)
        ]
        self.index.add(documents, self._embedding.embed_documents(texts) if self._embedding else None)
        return kept_ids

    def delete(self, ids: list[str] | None = None, **options: Any) -> bool:
        if ids is None:
            raise ValueError("name the ids to delete")
        self.index.delete(ids, **{"scope": self._scope, **options})
        return True

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        found = filter(None, (self.index.get_as(id, scope=self._scope) for id in ids))
        return [Document(id=kept["id"], page_content=kept["text"], metadata=kept.get("metadata", {})) for kept in found]

    def similarity_search_with_score(self, query: str, k: int = 4, **options: Any) -> list[tuple[Document, float]]:
        vector = self._embedding.embed_query(query) if self._embedding else None
        options.setdefault("min_score", options.pop("score_threshold", None))
        request: dict[str, Any] = {"scope": self._scope, "vector": vector, **options}
        hits = self.index.search(query, k, **request).hits
        return [(Document(id=hit.id, page_content=hit.text, metadata=hit.metadata), hit.score) for hit in hits]

    def similarity_search(self, query: str, k: int = 4, **options: Any) -> list[Document]:
        return [document for document, _ in self.similarity_search_with_score(query, k, **options)]

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        return lambda score: score


class LaozhenRetriever(BaseRetriever):
    """Retrieves passages from an index. `options` holds request fields, such as `groups` or `min_score`."""

    index: Index
    k: int = 4
    options: dict[str, Any] = {}

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, k: int | None = None, **options: Any
    ) -> list[Document]:
        return [
            Document(id=f"{hit.id}#{hit.passage}", page_content=hit.text, metadata={"score": hit.score} | citation(hit))
            for hit in self.index.search(query, k or self.k, **(self.options | options)).hits
        ]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        search = self._get_relevant_documents
        return await run_in_executor(None, search, query, run_manager=run_manager.get_sync(), **options)
