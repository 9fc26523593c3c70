"""Regenerates screenshots/ by driving the real app on a scratch store.

    python -m evals.tools.screenshots

With --review FOLDER, every screen is drawn there instead, at 80x24 and 140x42, dark and light. The chat's
screens then need a model, such as --model ollama:smollm2:1.7b.
"""

import argparse
import asyncio
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from evals import ROOT
from evals.tools.screenshot_scenes import SCENES, furnish
from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.common.paths import cache_dir
from morrow_tui.common.settings import save_settings
from morrow_tui.morrow import Morrow
from tests.tui.driving import LARGE, SMALL, open_app

PROJECT = "shop"
FONTS = '"Fira Code", Menlo, Consolas, "DejaVu Sans Mono", monospace'


async def shoot(scene, furnished, model, size, pictures):
    """Play a scene in a copy of the furnished home, and save a picture for each theme in `pictures`."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MORROW_HOME"] = str(shutil.copytree(furnished / "morrow", Path(scratch) / "home"))
        save_settings({"chat_model": model})
        with closing(Morrow()) as core:
            async with open_app(
                core, size=size, workspace=str(furnished / PROJECT), notifications=True
            ) as user:
                user.app.theme = f"morrow-{next(iter(pictures))}"
                await scene.play(user)
                user.app.clear_notifications()
                for theme, path in pictures.items():
                    user.app.theme = f"morrow-{theme}"
                    await user.settle()
                    await user.pilot.pause(0.3)
                    path.write_text(self_contained(user.app.export_screenshot(simplify=True)), "utf-8")
                    print(path)


def self_contained(svg):
    """A README's picture may load no font, so it names those that readers are likely to have."""
    svg = re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    return svg.replace("font-family: Fira Code, monospace", f"font-family: {FONTS}")


async def shoot_all(furnished, model, review, names):
    folder = review or ROOT / "screenshots"
    folder.mkdir(parents=True, exist_ok=True)
    for scene in (scene for scene in SCENES if not names or scene.name in names):
        if review and scene.needs_model and not model:
            print(f"{scene.name}: skipped, since it needs --model")
        elif review:
            for size in (SMALL, LARGE):
                pictures = {
                    theme: folder / f"{scene.name}-{size[0]}-{theme}.svg" for theme in ("dark", "light")
                }
                await shoot(scene, furnished, model, size, pictures)
        elif scene.published:
            picture = {scene.published: folder / f"{scene.name}.svg"}
            await shoot(scene, furnished, model, scene.size, picture)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help="only these scenes")
    parser.add_argument("--model", default="", help="the model to chat with")
    parser.add_argument("--review", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    for name in ("MORROW_DB", *(host.home_variable for host in HOSTS.values())):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as folder:
        # A home folder of its own, since an assistant is connected there.
        home = Path(folder).resolve()
        os.environ.update(MORROW_CACHE=str(cache_dir()), HOME=str(home), USERPROFILE=str(home))
        os.environ.update(MORROW_HOME=str(home / "morrow"), MORROW_NO_BACKGROUND="1")
        subprocess.run(["git", "init", "-q", home / PROJECT], check=True)
        with closing(Morrow()) as core:
            furnish(core, str(home / PROJECT))
        asyncio.run(shoot_all(home, arguments.model, arguments.review, arguments.names))


if __name__ == "__main__":
    main()
