"""semantic-router on Morrow's encoder, with each lesson's positives as a route's utterances."""

from itertools import product

import numpy as np
from semantic_router import IndexedRouter, Route
from semantic_router.encoders import DenseEncoder, TfidfEncoder

from morrow_tui.lab.selection.metrics import measure


def router_for(lessons, embed, **settings):
    class SameEncoder(DenseEncoder):
        def __call__(self, docs):
            return embed(docs).tolist()

    routes = [Route(name=lesson.id, utterances=lesson.texts(positive=True)) for lesson in lessons]
    return IndexedRouter(SameEncoder(name="all-MiniLM-L6-v2"), routes, **settings)


def trials(lessons, prompts, embed):
    """Its metrics under every setting tried. Picking the best on the test prompts flatters it."""
    texts = [each.prompt for each in prompts]
    needed = list({*texts, *(text for lesson in lessons for text in lesson.texts(positive=True))})
    vectors = dict(zip(needed, embed(needed), strict=True))
    for hybrid, (aggregation, top_k) in product(
        (False, True), [("max", 20), ("mean", 5), ("sum", 5), ("sum", 10), ("sum", 20)]
    ):
        router = router_for(
            lessons,
            lambda docs: np.array([vectors[doc] for doc in docs]),
            sparse_encoder=TfidfEncoder() if hybrid else None,
            aggregation=aggregation,
            top_k=top_k,
        )
        ranked = [router(text, limit=8) for text in texts]
        thresholds = np.quantile([picks[0].confidence for picks in ranked], np.linspace(0.02, 0.9, 45))
        for limit, threshold in product((1, 8), thresholds):
            choices = [
                [pick.name for pick in picks[:limit] if pick.confidence >= threshold] for picks in ranked
            ]
            setting = (
                f"{'hybrid' if hybrid else 'dense'}, {aggregation} of {top_k}, limit {limit}, {threshold:.2f}"
            )
            yield setting, measure(prompts, choices)
