"""Search by meaning, and a hybrid of that with keyword search."""

from collections.abc import Callable, Hashable, Sequence
from operator import mul
from typing import TypeVar

from agentkit.toolbox.documents import Chunk, Documents

from .embeddings import Embed, unit

T = TypeVar("T", bound=Hashable)
DEPTH = 50  # results that a hybrid takes from each ranking


def cosine(first: list[float], second: list[float]) -> float:
    """How alike two directions are: 1 for the same, 0 for unrelated."""
    return sum(a * b for a, b in zip(unit(first), unit(second), strict=True))


def fuse(*rankings: Sequence[T]) -> list[T]:
    """Reciprocal rank fusion: an item earns 1 / (60 + its rank) from each ranking that has it."""
    scores: dict[T, float] = {}
    for ranking in rankings:
        for rank, item in enumerate(ranking, start=1):
            scores[item] = scores.get(item, 0) + 1 / (60 + rank)
    return sorted(scores, key=lambda item: -scores[item])  # a tie goes to the first ranking


def by_meaning(documents: Documents, embed: Embed) -> Callable[..., list[Chunk]]:
    """Embed each chunk once. Return `search(query, k=5)`, which ranks them by cosine."""
    chunks = documents.chunks
    vectors = _embedded(embed, [chunk.text for chunk in chunks])

    def search(query: str, k: int = 5) -> list[Chunk]:
        [wanted] = _embedded(embed, [query])
        # Rounded, so that the last digits, which differ between machines, break no tie.
        scores = [round(sum(map(mul, wanted, vector)), 9) for vector in vectors]
        return [chunks[i] for i in sorted(range(len(chunks)), key=lambda i: -scores[i])[:k]]

    return search


def hybrid(documents: Documents, embed: Embed) -> Callable[..., list[Chunk]]:
    """Return `search(query, k=5)`, which fuses the rankings by meaning and by keyword."""
    similar = by_meaning(documents, embed)

    def search(query: str, k: int = 5) -> list[Chunk]:
        depth = max(k, DEPTH)
        return fuse(similar(query, depth), documents.search(query, depth))[:k]

    return search


def _embedded(embed: Embed, texts: list[str]) -> list[list[float]]:
    vectors = [unit(vector) for vector in embed(texts)] if texts else []
    if len(vectors) != len(texts) or len({len(vector) for vector in vectors}) > 1:
        raise ValueError(
            "The embedding function must return one vector for each text, all of one length."
        )
    return vectors
