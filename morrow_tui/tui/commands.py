"""The command palette."""

from textual.command import DiscoveryHit, Hit, Hits, Provider


class Commands(Provider):
    """The app's commands in the app's order, the open tab's first. Textual's own provider sorts them by name."""

    async def discover(self) -> Hits:
        for name, explanation, run, _ in self.app.get_system_commands(self.screen):
            yield DiscoveryHit(name, run, help=explanation)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for name, explanation, run, _ in self.app.get_system_commands(self.screen):
            if score := matcher.match(name):
                yield Hit(score, matcher.highlight(name), run, help=explanation)
