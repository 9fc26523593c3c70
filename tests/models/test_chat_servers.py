"""Both HTTP clients against a loopback server that keeps, or breaks, their contracts."""

import asyncio
import threading
import traceback

import pytest

from morrow_tui.common.errors import CancelledError, InputError, ModelError
from morrow_tui.common.settings import Settings
from morrow_tui.models import streaming
from morrow_tui.models.chat import Reply, object_of
from morrow_tui.models.providers import open_chat_model
from tests.support.fake_models import FakeModelServer, Fault

HELLO = [{"role": "user", "content": "Hello"}]
SCHEMA = object_of(city={"type": "string"})
LONG = "A reply long enough to arrive in several pieces."
both = pytest.mark.parametrize("spec", ["ollama:fake", "openai:fake"])


def ask(server, spec, messages=HELLO, timeout=30, **options):
    return open_chat_model(spec, server.settings(model_timeout=timeout)).complete(messages, **options)


@both
def test_streams_the_reply(spec):
    pieces = []
    with FakeModelServer(LONG) as server:
        reply = ask(server, spec, on_text=pieces.append)
    assert reply == Reply(LONG, cut_off=False, prompt_tokens=7)
    assert len(pieces) > 1 and "".join(pieces) == LONG


@both
def test_reports_a_cut_off_reply(spec):
    with FakeModelServer(Fault("half", end="length")) as server:
        assert ask(server, spec).cut_off


@both
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Fault("half", end="drop"), "middle of its answer"),
        (Fault("half", end="error", message="out of memory"), "out of memory"),
        (Fault(status=404), "'fake'"),
        (Fault(status=401), "refused access"),
        (Fault(status=429), "rate-limit"),
        (Fault(status=500, message="\x1b[2Jbroken"), r"run fake: \[2Jbroken"),
        (Fault(status=502, raw="<html>Bad gateway</html>"), "Bad gateway"),
        (Fault(raw="<html>Welcome</html>"), "is not"),
        (Fault(raw="[1]\n\ndata: [1]\n\n"), "is not"),
    ],
)
def test_a_fault_names_its_cause(spec, fault, cause):
    with FakeModelServer(fault) as server, pytest.raises(ModelError, match=cause):
        ask(server, spec)


@both
def test_a_server_that_is_down(spec):
    with FakeModelServer() as server:
        pass
    with pytest.raises(ModelError, match=r"Cannot reach .*127\.0\.0\.1"):
        ask(server, spec)


@both
@pytest.mark.parametrize("text", ["", "half"])
def test_cancelling_hangs_up_on_a_silent_server(spec, text):
    with FakeModelServer(Fault(text, end="hang")) as server:
        with pytest.raises(CancelledError):
            ask(server, spec, cancel=server.hanging)
        assert server.client_left.wait(10)


@both
def test_nothing_is_sent_once_cancelled(spec):
    cancel = threading.Event()
    cancel.set()
    with FakeModelServer() as server, pytest.raises(CancelledError):
        ask(server, spec, cancel=cancel)
    assert not server.requests


@both
def test_silence_times_out(spec):
    with FakeModelServer(Fault(end="hang")) as server, pytest.raises(ModelError, match="model_timeout"):
        ask(server, spec, timeout=0.3)


def test_an_endless_reply_is_stopped(monkeypatch):
    monkeypatch.setattr(streaming, "MAX_REPLY_CHARACTERS", 20)
    with FakeModelServer(Fault(LONG, end="hang")) as server, pytest.raises(ModelError, match="went on"):
        ask(server, "ollama:fake")


def test_can_be_called_under_a_running_event_loop():
    async def call():
        return ask(server, "ollama:fake")

    with FakeModelServer("fine") as server:
        assert asyncio.run(call()).text == "fine"


@both
def test_lone_surrogates_pass_neither_way(spec):
    with FakeModelServer("a\ud800b") as server:
        assert ask(server, spec, [{"role": "user", "content": "x\udc00"}]).text == "a\ufffdb"
    assert server.chats[0]["messages"][0]["content"] == "x\ufffd"


@both
def test_a_key_is_sent_but_never_shown(spec, monkeypatch):
    key = "dummy-0123456789"
    monkeypatch.setenv("OPENAI_API_KEY" if "openai" in spec else "OLLAMA_API_KEY", f"{key}\n")
    with FakeModelServer(Fault(status=401, message=f"bad key {key}")) as server:
        with pytest.raises(ModelError) as caught:
            ask(server, spec)
        assert server.requests[-1].headers["authorization"] == f"Bearer {key}"
    shown = "".join(traceback.format_exception(caught.value))
    assert "bad key [hidden]" in shown and key not in shown


def test_a_malformed_key_is_refused_without_being_quoted(monkeypatch):
    monkeypatch.setenv("MY_KEY", "dummy\nkey-é")
    with FakeModelServer() as server, pytest.raises(InputError, match="MY_KEY") as caught:
        open_chat_model("openai:fake", server.settings(openai_key_variable="MY_KEY")).complete(HELLO)
    assert "dummy" not in str(caught.value)


def test_only_the_named_variable_supplies_the_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-for-another-service")
    with FakeModelServer() as server:
        open_chat_model("openai:fake", server.settings(openai_key_variable="UNSET_KEY")).complete(HELLO)
    assert server.requests[0].headers["authorization"] == "Bearer none"


@both
def test_a_local_request_follows_no_proxy_or_redirect(spec, monkeypatch):
    with FakeModelServer() as elsewhere:
        monkeypatch.setenv("HTTP_PROXY", elsewhere.url)
        monkeypatch.setenv("no_proxy", "")
        with FakeModelServer(Fault(status=307, headers={"location": elsewhere.url})) as server:
            with pytest.raises(ModelError):
                ask(server, spec)
            assert server.chats
    assert not elsewhere.requests


@pytest.mark.parametrize("spec", ["", "llama3", "ollama:", "openai: ", "cli:sh", "ollama:a\nb"])
def test_an_unknown_spec_lists_the_forms(spec):
    with pytest.raises(InputError, match="ollama:NAME"):
        open_chat_model(spec, Settings())


def test_ollama_gets_options_schema_and_room():
    with FakeModelServer() as server:
        ask(server, "ollama:fake", schema=SCHEMA, max_tokens=50, temperature=0, seed=3)
        ask(server, "ollama:fake", [{"role": "user", "content": "word " * 6000}], max_tokens=50)
    short, long = server.chats
    assert short["format"] == SCHEMA and "think" not in short
    assert short["options"] == {
        "num_predict": 50,
        "temperature": 0,
        "seed": 3,
        "num_ctx": 4096,
        "repeat_penalty": 1,
    }
    assert long["options"]["num_ctx"] == 16384


def test_ollama_is_not_left_to_drop_an_overlong_prompt():
    with FakeModelServer() as server:
        server.shown["model_info"] = {"general.architecture": "llama", "llama.context_length": 2048}
        with pytest.raises(ModelError, match="2,048 tokens"):
            ask(server, "ollama:fake", [{"role": "user", "content": "word " * 6000}])
    assert not server.chats


def test_ollama_keeps_the_modelfiles_system_text():
    with FakeModelServer() as server:
        server.shown["system"] = "You are Ada."
        ask(server, "ollama:fake", [{"role": "system", "content": "Be brief."}, *HELLO])
    assert server.chats[0]["messages"][0]["content"] == "You are Ada.\n\nBe brief."


@pytest.mark.parametrize(("family", "think"), [("qwen3", False), ("gptoss", "low")])
def test_ollama_thinking_is_turned_down(family, think):
    with FakeModelServer() as server:
        server.shown = {"capabilities": ["completion", "thinking"], "details": {"family": family}}
        ask(server, "ollama:fake", schema=SCHEMA)
    assert server.chats[0]["think"] == think
    assert '"city"' in server.chats[0]["messages"][0]["content"]


def test_ollama_identity_and_home_come_from_its_list():
    with FakeModelServer() as server:
        server.models.append(
            {"name": "renamed:latest", "digest": "ab", "remote_host": "https://example.invalid"}
        )
        local, cloud, missing = (
            open_chat_model(f"ollama:{n}", server.settings()) for n in ("fake", "renamed", "x")
        )
        assert (local.hosted, cloud.hosted) == (False, True)
        assert local.identity() == "ollama:fake@" + "d1" * 8
        with pytest.raises(ModelError, match="ollama pull x"):
            missing.identity()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Fault(end="refusal", message="I can't help with that"), "refused: I can't help"),
        (Fault("half", end="content_filter"), "content filter"),
        (Fault(status=429, code="insufficient_quota"), "billing"),
        (Fault(status=400, message="context length exceeded"), "context length"),
    ],
)
def test_openai_refusals(fault, cause):
    with FakeModelServer(fault) as server, pytest.raises(ModelError, match=cause):
        ask(server, "openai:fake", schema=SCHEMA)
    assert {chat["response_format"]["type"] for chat in server.chats} == {"json_schema"}


def test_openai_waits_out_a_passing_rate_limit():
    with FakeModelServer(Fault(status=429), "fine") as server:
        assert ask(server, "openai:fake").text == "fine"


def test_openai_strict_mode_is_asked_for_only_where_it_fits():
    with FakeModelServer() as server:
        ask(server, "openai:fake", schema=SCHEMA)
        ask(server, "openai:fake", schema=object_of(items={"type": "array", "items": {"type": "object"}}))
    assert [chat["response_format"]["json_schema"]["strict"] for chat in server.chats] == [True, False]


def test_openai_falls_back_from_structured_output_and_remembers():
    def reply(body):
        return (
            Fault(status=400, message="response_format is unavailable") if "response_format" in body else "{}"
        )

    with FakeModelServer(reply) as server:
        model = open_chat_model("openai:fake", server.settings())
        model.complete(HELLO, schema=SCHEMA)
        model.complete(HELLO, schema=SCHEMA)
    formats = [chat.get("response_format", {}).get("type") for chat in server.chats]
    assert formats == ["json_schema", "json_object", None, None]
    assert '"city"' in server.chats[-1]["messages"][0]["content"]


def test_openai_adapts_to_a_reasoning_model():
    script = (
        Fault(status=400, message="'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        Fault(status=400, message="'temperature' does not support 0 with this model."),
        "fine",
    )
    with FakeModelServer(*script) as server:
        assert ask(server, "openai:fake", max_tokens=20, temperature=0).text == "fine"
    first, _, last = server.chats
    assert first["max_tokens"] == 20 and "max_completion_tokens" not in first
    assert last["max_completion_tokens"] > 1000 and not {"max_tokens", "temperature"} & set(last)
