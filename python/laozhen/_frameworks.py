"""What the LangChain and LlamaIndex adapters share."""

from typing import Any

from laozhen import Hit


def citation(hit: Hit) -> dict[str, Any]:
    """A hit's metadata, with where it stands and what stands against it."""
    found = {"document_id": hit.id, "title": hit.title, **hit.location, "sibling": hit.sibling}
    found["conflicts"] = hit.conflicts
    return {name: value for name, value in found.items() if value} | hit.metadata
