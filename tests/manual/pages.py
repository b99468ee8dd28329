"""The manual's pages, and how a test follows the snippets of one."""

from collections import deque
from functools import cache

import pytest
from markdown_it import MarkdownIt

from tests.support import ROOT

STARTER = "devtools/agentcore_cli/init/starter/README.md.template"
_PATTERNS = ("*.md", "docs/**/*.md", "examples/**/README.md", STARTER)
PAGES = sorted(str(path.relative_to(ROOT)) for glob in _PATTERNS for path in ROOT.glob(glob))

# Each page and language that an imported test follows.
FOLLOWED = set()


@cache
def tokens_of(path):
    return MarkdownIt("js-default").parse((ROOT / path).read_text())


def snippets_of(path):
    """The language and text of each block. Each line of a shell block is a snippet."""
    blocks = (token for token in tokens_of(path) if token.type in ("fence", "code_block"))
    return [
        (block.info, text)
        for block in blocks
        if block.info != "mermaid"  # A diagram is a picture, and nothing to run.
        for text in (block.content.splitlines() if block.info == "sh" else [block.content])
    ]


def follows(paths, *languages):
    """Give a test the fixture `page`. It fails unless it takes every snippet in these languages."""
    paths = [paths] if isinstance(paths, str) else paths
    FOLLOWED.update((path, language) for path in paths for language in languages)
    pages = [(path, languages) for path in paths]
    return pytest.mark.parametrize("page", pages, indirect=True, ids=paths)


class Page:
    """Hands out a page's snippets in the order in which a reader meets them."""

    def __init__(self, path, languages):
        self.path = path
        self.left = deque(snippet for snippet in snippets_of(path) if snippet[0] in languages)

    def take(self, language):
        assert self.left, f"{self.path} has no more snippets"
        found, text = self.left.popleft()
        assert found == language, f"The next snippet of {self.path} is {text!r}"
        return text

    def command(self, expected):
        """The next shell line, which must contain `expected`."""
        line = self.take("sh")
        assert expected in line, f"The next command of {self.path} is {line!r}"
        return line

    def finish(self):
        assert not self.left, f"No test runs these snippets of {self.path}: {list(self.left)}"
