import numpy as np
import pytest

from morrow_tui.common.errors import EncoderError
from morrow_tui.models.encoders.specs import open_encoder
from tests.support.fake_models import FakeModelServer, Fault, word_vectors

both = pytest.mark.parametrize("kind", ["ollama", "openai"])


@pytest.fixture
def server():
    with FakeModelServer() as running:
        yield running


def encoder(server, spec, **changes):
    return open_encoder(server.settings(encoder=spec, **changes))


@both
def test_unit_rows_in_order_across_batches(server, kind):
    texts = [f"text number {number}" for number in range(70)]
    vectors = encoder(server, f"{kind}:fake").embed(texts)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, word_vectors(texts), atol=1e-6)
    assert len(server.requests) == 2


@both
def test_awkward_texts_do_not_fail_the_batch(server, kind):
    opened = encoder(server, f"{kind}:fake")
    assert opened.embed(["", "a\0\ud800", "語" * 50_000]).shape == (3, 256)
    assert all(0 < len(text.encode()) <= 8000 for text in server.requests[0].body["input"])
    assert opened.embed([]).shape == (0, 256)


@both
def test_nomic_gets_its_prefix(server, kind):
    server.models = [{"name": "nomic-embed-text:latest", "digest": "ab"}]
    opened = encoder(server, f"{kind}:nomic-embed-text")
    opened.embed(["hello"])
    assert server.requests[0].body["input"] == ["search_query: hello"]
    assert "search_query: " in opened.identity


def test_ollama_identity_follows_the_weights(server):
    before = encoder(server, "ollama:fake").identity
    assert encoder(server, "ollama:fake:latest").identity == before
    server.models[0]["digest"] = "e2" * 32
    assert encoder(server, "ollama:fake").identity != before


@both
@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([[1.0]], "one vector for each"),
        ([[1.0], [1.0, 2.0]], "different lengths"),
        ([[1.0], [0.0]], "invalid vector"),
        ([[1.0], [float("nan")]], "invalid vector"),
        ([[], []], "invalid vector"),
    ],
)
def test_bad_vectors_are_refused(server, kind, rows, cause):
    data = [{"index": index, "embedding": row} for index, row in enumerate(rows)]
    server.embed_script = [{"embeddings": rows, "data": data}]
    with pytest.raises(EncoderError, match=cause):
        encoder(server, f"{kind}:fake").embed(["a", "b"])


@both
@pytest.mark.parametrize(("fault", "cause"), [(Fault(status=404), "'fake'"), (Fault(raw="<html>"), "is not")])
def test_server_faults_are_encoder_errors(server, kind, fault, cause):
    server.embed_script = [fault]
    with pytest.raises(EncoderError, match=cause):
        encoder(server, f"{kind}:fake").embed(["a"])


@both
def test_a_silent_server_times_out(server, kind):
    server.embed_script = [Fault(end="hang")]
    with pytest.raises(EncoderError, match="in time"):
        encoder(server, f"{kind}:fake", model_timeout=0.1).embed(["a"])
