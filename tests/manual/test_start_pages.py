"""Each first page, from its first line to its result. Run by `make test-manual`."""

import json
import re

import pytest

from tests.manual.account import ANSWER, OWNER
from tests.manual.pages import STARTER, Page, follows
from tests.support import ROOT
from tests.support.checkout import copy_checkout

pytestmark = [pytest.mark.manual, pytest.mark.timeout(900)]

FRIEND = 123456789


@pytest.fixture
def first_answers(telegram):
    """The owner has written to the new bot, and types these when `deploy` first asks."""
    telegram.pending.append(telegram.chat(OWNER).text("Hello"))
    return f"y\n{telegram.token}\ny\nme@example.com\n"


@pytest.fixture
def install_library(shell, tmp_path):
    def install_library():
        shell.variables["REPOSITORY"] = str(copy_checkout(tmp_path / "repository"))
        shell.next("venv")
        shell.next("pip install")

    return install_library


@follows(STARTER, "sh")
def test_a_new_project_works_without_edits(page, shell, account, first_answers):
    shell.run(f"'{ROOT}/.venv/bin/agentcore-assistant' init help-desk && cd help-desk")
    page.left = Page(shell.folder / "README.md", ["sh"]).left  # With the stack's name filled in.

    shell.next("venv")
    shell.next("pip install")
    shell.next("npm install")
    assert "days_between" in shell.next("chat", typed="Hello\n")
    assert "2 of 2" in shell.next("eval")
    assert "1 passed" in shell.next("pytest")
    shell.next("synth")
    shell.next("aws login")
    assert "HelpDesk is deployed, and works" in shell.next("deploy", typed=first_answers)
    assert account.say(OWNER, "Who are you?") == ANSWER
    assert "You are a personal assistant" in account.prompt
    assert " 0 failed" in shell.next("doctor")
    assert "HelpDesk is removed" in shell.next("destroy", typed="n\ny\n\n")


@follows("docs/start-assistant.md", "sh", "text")
def test_the_first_assistant_answers_and_remembers(page, clone, account, telegram, first_answers):
    shown = clone.run(page.command("make chat"), typed=page.take("text"))
    recalled = re.findall(r"(?s)=== Recalled ===(.*?)=== Prompt", shown)
    assert ["organic fertilizer" in text for text in recalled] == [False, True]

    clone.next("aws login")
    assert "Sprout is deployed, and works" in clone.next("make deploy", typed=first_answers)
    assert telegram.texts(OWNER) == [ANSWER]
    account.say(OWNER, "I live in Leeds")
    assert "I live in Leeds" in account.say(OWNER, "/memory")

    assert str(FRIEND) in account.say(FRIEND, "Hello")
    clone.next("--chat")
    assert [account.say(chat, "Hello again") for chat in (OWNER, FRIEND)] == [ANSWER, ANSWER]

    assert "Sprout is removed" in clone.next("make destroy", typed="y\ny\n\n")
    assert telegram.webhook is None
    [archive] = clone.folder.glob("Sprout-*.jsonl")
    assert "I live in Leeds" in archive.read_text()

    clone.next("init")
    assert "--stack HelpDesk" in clone.read("../help-desk/README.md")


@follows("docs/start-constructs.md", "sh", "python")
def test_the_first_stack_keeps_users_apart(page, shell, account, install_library):
    install_library()
    shell.next("npm install")
    shell.next("cdk.json")
    shell.write("app.py", page.take("python"))
    shell.write("backend.py", page.take("python"))
    shell.next("synth")
    assert re.search(r"`<Users>` .* `the user in aws:PrincipalTag/actor`", shell.next("report"))
    shell.run("agentcore-review check cdk.out")

    shell.next("aws login")
    shell.next("bootstrap")
    outputs = json.loads(shell.next("deploy").splitlines()[-1])
    shell.variables["FUNCTION"] = function = outputs["Function"]
    shell.next("lambda invoke")
    assert "I prefer email" in json.loads(shell.next("cat"))

    event = json.dumps({"user": "ben", "text": "Is email fine?"})
    for_ben = account.cloud.client("lambda").invoke(FunctionName=function, Payload=event)
    assert b"I prefer email" not in for_ben["Payload"].read()


@follows("docs/start-review.md", "sh", "yaml", "text")
def test_the_first_review_catches_the_change(page, shell, install_library):
    install_library()
    shell.write("old.yaml", page.take("yaml"))

    shell.next("check")
    report = shell.next("report")
    assert page.take("text").strip() in report
    shell.next("grep")
    changes = shell.next("diff", status=1)
    assert page.take("text") in changes
