"""The command palette."""

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from morrow_tui.tui.text import ACCENT, joined, plain


class Commands(Provider):
    """The app's commands in the app's order, the open tab's first. Textual's own provider sorts them by name."""

    async def discover(self) -> Hits:
        for name, key, run, _ in self.app.get_system_commands(self.screen):
            yield DiscoveryHit(_with_key(plain(name), key), run, text=name)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for name, key, run, _ in self.app.get_system_commands(self.screen):
            if score := matcher.match(name):
                yield Hit(score, _with_key(matcher.highlight(name), key), run, text=name)


def _with_key(name: Content, key: str) -> Content:
    return joined(plain(f"{key:>4}  ", ACCENT), name)
