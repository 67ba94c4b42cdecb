"""What the LangChain and LlamaIndex adapters share."""

from collections.abc import Mapping
from typing import Any

from laozhen import Hit, Index

# A language model wants more than one passage of a document.
PASSAGES = 3


def passages(index: Index, query: str, k: int, options: Mapping[str, Any]) -> list[Hit]:
    return index.search(query, k, **{"passages": PASSAGES, **options}).hits


def citation(hit: Hit) -> dict[str, Any]:
    """A hit's metadata, with where it stands and what stands against it."""
    found = {"document_id": hit.id, "title": hit.title, **hit.location, "sibling": hit.sibling}
    found["conflicts"] = hit.conflicts
    return {name: value for name, value in found.items() if value} | hit.metadata
