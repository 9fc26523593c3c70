"""semantic-router on Morrow's encoder. A route's utterances are its lesson's positives, or else its rule."""

from functools import cache
from itertools import product

import numpy as np
from semantic_router import IndexedRouter, Route
from semantic_router.encoders import DenseEncoder, HuggingFaceEncoder, TfidfEncoder

from morrow_tui.lab.selection.metrics import measure
from morrow_tui.models.builtin_files import MINILM

AGGREGATIONS = [("max", 100), ("mean", 5), ("sum", 5), ("sum", 10), ("sum", 20)]


def usual_encoder():
    """Its own local default, on the copy of that model that Morrow has fetched."""
    # That copy lacks the tokenizer's settings file, which holds this limit.
    encoder = HuggingFaceEncoder(name=str(MINILM.folder), tokenizer_kwargs={"model_max_length": 512})
    return lambda texts: np.array(encoder(texts))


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


def tuned(prompts, settings, wrong):
    """The best F1, and the best recall within `wrong` wrong rules a prompt."""
    tried = []
    for scores in settings:
        values = [value for row in scores for value in row.values()]
        for cut in np.unique(np.quantile(values, 1 - np.geomspace(0.002, 1, 70))):
            tried.append(
                measure(prompts, [[name for name, value in row.items() if value >= cut] for row in scores])
            )
    return max(m.f1 for m in tried), max(
        (m.recall for m in tried if m.wrong_per_prompt <= wrong), default=0.0
    )


def remembering(embed):
    """For trying many settings on the same texts."""
    vector = cache(lambda text: embed([text])[0])
    return lambda texts: np.array([vector(text) for text in texts])
