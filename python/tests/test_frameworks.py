"""The LangChain and LlamaIndex adapters."""

import laozhen
import pytest
from langchain_tests.integration_tests import RetrieversIntegrationTests, VectorStoreIntegrationTests
from laozhen import langchain, llamaindex
from llama_index.core.schema import MetadataMode


@pytest.fixture
def index(tmp_path):
    index = laozhen.Index(tmp_path / "kb", "none")
    index.add({"id": n, "text": f"Mate{n} 主机保修一年。", "metadata": {"model": n}} for n in (40, 50, 60))
    index.add([{"id": "pay", "text": "工资每月十日到账。", "readers": ["hr"]}])
    index.add_file("手册.md", "".join(f"# 第{n}章\n\n{f'第{n}类报销须附发票。' * 20}\n\n" for n in range(5)).encode())
    return index


class TestVectorStore(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self, tmp_path):
        return langchain.LaozhenVectorStore(tmp_path, self.get_embeddings())


class TestRetriever(RetrieversIntegrationTests):
    retriever_constructor = langchain.LaozhenRetriever
    retriever_query_example = "保修"

    @pytest.fixture(autouse=True)
    def keep_index(self, index):
        self.index = index

    @property
    def retriever_constructor_params(self):
        return {"index": self.index}


def test_the_store_filters_and_applies_a_threshold():
    texts, metadatas = ["Mate60 保修一年", "Mate50 保修半年"], [{"year": 2024}, {"year": 2022}]
    store = langchain.LaozhenVectorStore.from_texts(texts, None, metadatas, ids=["60", "50"], model="none", scope="u")
    assert [found.id for found in store.similarity_search("保修", filter={"year": 2022})] == ["50"]
    retriever = store.as_retriever(search_type="similarity_score_threshold", search_kwargs={"score_threshold": 0.5})
    assert [found.id for found in retriever.invoke("Mate60 保修")] == ["60"]
    assert store.index.search("保修").hits == []


def test_the_langchain_retriever_cites_several_passages(index):
    retriever = langchain.LaozhenRetriever(index=index, options={"groups": ["hr"]})
    found = retriever.invoke("报销发票")
    assert len({passage.id for passage in found}) == 3
    assert found[0].metadata.items() >= {"document_id": "uploads/手册.md", "path": "手册.md"}.items()
    assert [passage.id for passage in retriever.invoke("工资")] == ["pay#0"]


async def test_the_llamaindex_retriever(index):
    retriever = llamaindex.LaozhenRetriever(index, similarity_top_k=2)
    first, second = retriever.retrieve("Mate60 和 Mate50 的保修")
    assert {first.node_id, second.node_id} == {"50#0", "60#0"}
    assert 1 >= first.score >= second.score > 0
    [only] = retriever.retrieve("Mate60 保修")
    assert (only.text, only.metadata) == ("Mate60 主机保修一年。", {"document_id": "60", "model": 60})
    assert "sibling: Mate" in retriever.retrieve("Mate70 保修")[0].node.get_content(MetadataMode.LLM)
    assert await retriever.aretrieve("Mate60 和 Mate50 的保修") == [first, second]
    assert retriever.retrieve("工资") == []
    assert [node.node_id for node in llamaindex.LaozhenRetriever(index, groups=["hr"]).retrieve("工资")] == ["pay#0"]
    assert len(llamaindex.LaozhenRetriever(index).retrieve("报销发票")) == 3
