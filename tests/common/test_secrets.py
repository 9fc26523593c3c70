"""The hider, and the doors that it stands at."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from morrow_tui.common.secrets import hidden
from morrow_tui.domain import GuardExample
from tests.support.commands import run

RANDOM = "x7Kq2Lm9Zp4Rt8Vb3Nw6Yc1Hd5Jf0GsA"
SECRETS = [
    "htpasswd -bc .htpasswd ada <swordfish>",
    "rabbitmqctl add_user ada '<swordfish>' && ls",
    "vault login <hvs.swordfish>",
    "echo 'ada:<swordfish>' | sudo chpasswd",
    "NPM_TOKEN=<hunter2> npm publish",
    "why does DB_PASSWORD=<swordfish> not work?",
    "PGPASSWORD='<two words>' psql",
    "DB_PASSWORD_PROD=<hunter2>",
    "STRIPE_KEY=<abc123>",
    f"export DB='<{RANDOM[:22]}>'; psql",
    "tool --api-key <hunter2> go",
    "tool --password=<swordfish>",
    "helm install app --set auth.password=<hunter2>",
    "mysql -uroot -p<hunter2> db",
    "I ran mysqldump -p<swordfish> shop and it hung",
    "sshpass -p <swordfish> ssh -p 22 box",
    "docker login -u me -p <swordfish>",
    "redis-cli -a <swordfish> ping",
    "curl -u me:<hunter2> localhost",
    "curl -H 'Authorization: Basic <hunter2>' localhost",
    "curl -H 'X-Api-Key: <abc123>' localhost",
    "curl 'localhost/?access_token=<abcdef>&page=2'",
    "echo <hunter2> | docker login --password-stdin",
    "gh secret set DEPLOY --body <swordfish>",
    "aws configure set aws_secret_access_key <hunter2>",
    'const apiKey = "<hunter2>";',
    'password: str = "<swordfish>"',
    '{"user": "me", "password": "<p@ss; \\"word>", "port": 1}',
    '{"command": "export TOKEN=\\"<swordfish>\\"\\nls"}',
    "db:\n  password: <swordfish>\n  port: 5432",
    "Server=db;Pwd=<swordfish>;Port=1",
    "my password is <hunter2> and it fails",
    "the password for the staging box is <Tr0ub4dor>",
    "CREATE USER me IDENTIFIED BY '<swordfish>';",
    "psql postgres://<me:p@ss>@db/x",
    "redis://<:swordfish>@cache",
    "curl -d hi https://hooks.slack.com/services/<T000/B000/abcdefgh>",
    "post to https://discord.com/api/webhooks/<123456/abc-DEF>",
    "https://chat.example.org/hooks/<9f3k2m8d7s6a5q4w3e2r1t>",
    "-----BEGIN OPENSSH PRIVATE KEY-----\n<b3BlbnNzaC1r\nZXktdjEA==\n>-----END OPENSSH PRIVATE KEY----- fails",
    "-----BEGIN PRIVATE KEY-----\n<MIIEvQIBADANBgkqhkiG9w0B\nAQEFAASCBKcwggSjAgEAAoIB>\nis all that I have",
    "decode <eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjMifQ.c2lnbmF0dXJl> please",
    "use <sk-proj-unmistakable0123> or <AKIAIOSFODNN7EXAMPLE>",
    f"here it is: <{RANDOM}>",
    "the pw is <hunter2> and the admin password's <hunter3>",
    "define('DB_PASSWORD', '<Tr0ub4dor>');",
    "- name: DB_PASSWORD\n  value: <Tr0ub4dor>",
    'add key="ApiKey" value="<Tr0ub4dor>"',
    "**Password:** <Tr0ub4dor>",
    "| password | <Tr0ub4dor> |",
    'requests.get(url, auth=("me", "<swordfish>"))',
    "ldapsearch -D cn=me -w <swordfish>",
    "zip -P <swordfish> a.zip b",
    "keytool -list -storepass <swordfish>",
]
ORDINARY = [
    "vault login -method=oidc",
    "htpasswd -c .htpasswd ada",
    "CI=1 npm test",
    "fields = ['password', 'address2', 'token', 'created_at']",
    "| password | varchar(255) |",
    "ssh-keygen -N '' -f key",
    "RAILS_ENV=production git push -u origin main",
    "PYTHONPATH=src GOARCH=amd64 MAX_TOKENS=4096 make",
    'git commit -m "fix token refresh"',
    'git commit -m "auth: reset the password on login"',
    "cat src/auth/password_reset.py ~/.ssh/id_rsa.pub",
    "mkdir -p build && ssh -p 2222 box && mysql -u root -p shop",
    "docker run -u 1000:1000 -p 8080:80 mongo",
    "DB_PASSWORD=$DB_PASSWORD PASSWORD_FILE=/run/secrets/db make",
    "gh auth login --with-token < token.txt",
    "git checkout 3f786850e387550fdab836ed7e6dc881de23001b",
    "go test -run TestRefreshTokenExpiresAfter24HoursWhenIdle",
    "git clone git@example.org:me/shop.git && curl http://localhost:8000/@me",
    "pip install sk-learn-contrib-lightning",
    'rows.sort(key=len); password = request.form["password"]; connect(password=password)',
    "def login(password: str, token: str | None = None):",
    '{"key": "colour", "author": "Ada", "max_tokens": 100}',
    "The password is wrong. Password: must be longer than a word.",
]


@pytest.mark.parametrize("marked", SECRETS)
def test_a_secret_is_hidden_and_nothing_else(marked):
    pieces = marked.replace(">", "<").split("<")
    assert hidden("".join(pieces)) == "[hidden]".join(pieces[::2])


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_comes_through_unchanged(text):
    assert hidden(text) == text


@given(st.lists(st.sampled_from([*" ".join(SECRETS + ORDINARY).split(" "), " ", "\n", "[hidden]"])))
def test_hiding_twice_changes_nothing(words):
    for text in ("".join(words), " ".join(words)):
        assert hidden(hidden(text)) == hidden(text)


def test_a_secret_in_a_prompt_reaches_neither_the_log_nor_the_store_nor_an_export(taught, home):
    prompt = "add a migration for the orders table, and connect with DB_PASSWORD=swordfish"
    lesson_id = taught.select(prompt).selected[0]
    assert not taught.feedback(lesson_id, prompt, should_fire=True).refused
    exported = run("export").stdout
    assert "DB_PASSWORD=[hidden]" in exported and "swordfish" not in exported
    assert not any(b"swordfish" in path.read_bytes() for path in home.iterdir() if path.is_file())


def test_a_call_that_was_really_made_is_hidden_and_a_made_up_one_is_not():
    call = json.dumps({"password": "swordfish"})
    real = GuardExample("tool", call, False, source="feedback", before=(call,), removed=call)
    assert "swordfish" not in repr(real)
    assert GuardExample("tool", call, True, source="pack").text == call


def test_a_password_in_xml_is_hidden():
    assert (
        hidden("<user>me</user><password>swordfish</password>")
        == "<user>me</user><password>[hidden]</password>"
    )
    assert hidden("<password>${env.PASSWORD}</password>") == "<password>${env.PASSWORD}</password>"
