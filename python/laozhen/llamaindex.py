"""A LlamaIndex retriever. It needs `pip install laozhen[llamaindex]`."""

from typing import Any

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from laozhen import Index
from laozhen._frameworks import citation


class LaozhenRetriever(BaseRetriever):
    """Retrieves passages from an index. `options` are request fields, such as `groups` or `min_score`."""

    def __init__(self, index: Index, similarity_top_k: int = 4, **options: Any) -> None:
        super().__init__()
        self._index = index
        self._k = similarity_top_k
        self._options = options

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return [
            NodeWithScore(
                node=TextNode(id_=f"{hit.id}#{hit.passage}", text=hit.text, metadata=citation(hit)), score=hit.score
            )
            for hit in self._index.search(query_bundle.query_str, self._k, **self._options).hits
        ]
