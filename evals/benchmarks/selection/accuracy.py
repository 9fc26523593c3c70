"""`morrow eval select` with semantic-router beside it: python -m evals.benchmarks.selection.accuracy SET [CHART.svg]

SET is a folder with lessons.jsonl and prompts.jsonl. Needs evals/peer-requirements.txt.
"""

import sys
from pathlib import Path

import peer

from morrow_tui.cli.eval_select import say_study
from morrow_tui.cli.shared import show_progress
from morrow_tui.common.settings import Settings
from morrow_tui.lab.selection.labelled import read_labelled
from morrow_tui.lab.selection.study import study_selection
from morrow_tui.models.encoders.specs import open_encoder
from morrow_tui.teach.pack_format import read_pack


def draw(selectors, path):
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "morrow", "font.family": "sans-serif"}
    shown = {name: metrics for name, metrics in selectors.items() if name != "morrow generous"}
    names = sorted(shown, key=lambda name: shown[name].exact)
    figure, panels = plt.subplots(1, 2, figsize=(9, 3), sharey=True, layout="constrained")
    for panel, (key, title) in zip(panels, {"exact": "Exact set", "f1": "F1"}.items(), strict=True):
        colours = ["#d97706" if name.startswith("morrow") else "#94a3b8" for name in names]
        bars = panel.barh(names, [getattr(shown[name], key) for name in names], color=colours)
        panel.bar_label(bars, fmt="%.2f", padding=3)
        panel.set(xlim=(0, 1), title=title)
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None}, bbox_inches="tight", pad_inches=0.3)


def main(folder, chart=None):
    pack, prompts = Path(folder, "lessons.jsonl"), Path(folder, "prompts.jsonl")
    study = study_selection(pack, prompts, Settings(), show_progress)
    encoder = open_encoder(Settings(), download=True, progress=show_progress)
    tried = dict(peer.trials(read_pack(pack), read_labelled(prompts), encoder.embed))
    for key, title in {"exact": "best exact", "f1": "best F1"}.items():
        setting = max(tried, key=lambda name: getattr(tried[name], key))
        study.selectors[f"semantic-router, {title}"] = tried[setting]
        print(f"semantic-router, {title} of {len(tried)} settings: {setting}")
    say_study(study)
    if chart:
        draw(study.selectors, chart)


if __name__ == "__main__":
    main(*sys.argv[1:])
