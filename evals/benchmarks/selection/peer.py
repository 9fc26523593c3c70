"""semantic-router on Morrow's encoder. A route's utterances are its lesson's positives, or else its rule."""

from itertools import product

from semantic_router import IndexedRouter, Route
from semantic_router.encoders import DenseEncoder, TfidfEncoder

AGGREGATIONS = [("max", 100), ("mean", 5), ("sum", 5), ("sum", 10), ("sum", 20)]


def router_for(lessons, embed, **settings):
    class SameEncoder(DenseEncoder):
        def __call__(self, docs):
            return embed(docs).tolist()

    routes = [Route(name=e.id, utterances=e.texts(positive=True) or [e.rule]) for e in lessons]
    return IndexedRouter(SameEncoder(name="morrow"), routes, **settings)


def scores(store, embed):
    """For each of its settings, each prompt's routes with their confidence."""
    for hybrid, (aggregation, top_k) in product((False, True), AGGREGATIONS):
        sparse = TfidfEncoder() if hybrid else None
        router = router_for(store.lessons, embed, sparse_encoder=sparse, aggregation=aggregation, top_k=top_k)
        ranked = [router(each.prompt, limit=8) for each in store.prompts]
        for limit in (1, 8):
            yield [{pick.name: pick.confidence for pick in picks[:limit]} for picks in ranked]
