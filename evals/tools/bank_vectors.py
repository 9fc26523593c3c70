"""Embeds the bank with the built-in encoder, into the file that ships: python -m evals.tools.bank_vectors

Run it after any change to the bank's text. The mean that is taken off E5's vectors was that of the topics'
prompts, and is never made again, since stored heads depend on it.
"""

from morrow_tui.cli.shared import show_progress
from morrow_tui.common.settings import Settings
from morrow_tui.lessons.bank.vectors import embed_bank, save_shipped
from morrow_tui.models.encoders.specs import open_encoder

if __name__ == "__main__":
    encoder = open_encoder(Settings())
    save_shipped(encoder.identity, embed_bank(encoder, show_progress))
