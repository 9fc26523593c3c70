"""Both clients against a real Ollama server."""

import threading
from typing import Annotated, Literal

import numpy as np
import pytest
from pydantic import BaseModel, Field

from morrow_tui.common.errors import CancelledError, EncoderError, ModelError
from morrow_tui.common.settings import Settings
from morrow_tui.models.discovery import find_models
from morrow_tui.models.encoders.specs import open_encoder
from morrow_tui.models.providers import open_chat_model
from morrow_tui.models.structured import ask_for

both = pytest.mark.parametrize("kind", ["ollama", "openai"])
FRANCE = [{"role": "user", "content": "What is the capital of France? Answer in one sentence."}]
STORY = [{"role": "user", "content": "Tell me a long story."}]


class Label(BaseModel):
    code: Literal["x7", "y9"]


class Parcel(BaseModel):
    label: Label
    title: Annotated[str, Field(max_length=100_000, pattern="^[a-z]{1,8}$")] = ""


def settings_for(server, **changes):
    return Settings(ollama_host=server.url, openai_base_url=f"{server.url}/v1", **changes)


@pytest.fixture
def model(real_ollama, kind):
    return open_chat_model(f"{kind}:{real_ollama.chat_model}", settings_for(real_ollama))


@both
def test_answers_and_stops_by_itself(model):
    pieces = []
    reply = model.complete(FRANCE, temperature=0, max_tokens=60, on_text=pieces.append)
    assert "Paris" in reply.text and not reply.cut_off and reply.prompt_tokens > 10
    assert len(pieces) > 1 and not model.hosted


@both
def test_a_reply_can_be_limited_or_cancelled(model):
    cancel = threading.Event()
    with pytest.raises(CancelledError):
        model.complete(STORY, temperature=0, cancel=cancel, on_text=lambda _: cancel.set())
    assert model.complete(STORY, temperature=0, max_tokens=3).cut_off


@both
def test_the_server_holds_the_model_to_a_schema(model):
    filled = ask_for(model, FRANCE, Parcel, max_tokens=80, temperature=0)
    assert filled.value.label.code in ("x7", "y9")
    assert filled.reply.prompt_tokens > 10 and filled.reply.reply_tokens > 5


@both
def test_a_missing_model_is_named(real_ollama, kind):
    settings = settings_for(real_ollama, encoder=f"{kind}:absent")
    with pytest.raises(ModelError, match="'absent'"):
        open_chat_model(f"{kind}:absent", settings).complete(FRANCE)
    with pytest.raises(EncoderError, match="'absent'"):
        open_encoder(settings).embed(["a"])


@both
def test_embeddings_carry_meaning_whatever_the_batch(real_ollama, kind):
    encoder = open_encoder(settings_for(real_ollama, encoder=f"{kind}:{real_ollama.embedding_model}"))
    cat, kitten, tax, *_ = encoder.embed(["a cat", "a kitten", "a tax return", "", "word " * 3000])
    assert cat @ kitten > cat @ tax + 0.3
    np.testing.assert_allclose(encoder.embed(["a cat"])[0], cat, atol=2e-3)


def test_discovery_tells_chat_models_from_encoders(real_ollama):
    specs = {choice.spec for choice in find_models(settings_for(real_ollama))}
    assert {f"ollama:{real_ollama.chat_model}", f"openai:{real_ollama.chat_model}"} <= specs
    assert not any(real_ollama.embedding_model in spec for spec in specs)
