"""The night before and the morning after."""

from textual.theme import Theme

DARK = Theme(
    name="morrow-dark",
    primary="#f5b05c",
    secondary="#82aaff",
    accent="#f5b05c",
    success="#5fd7a7",
    warning="#f2d16b",
    error="#ff7f8a",
    foreground="#dfe3f0",
    background="#12151f",
    surface="#1a1e2c",
    panel="#242a3d",
    variables={
        "muted": "#939bb5",
        "faint": "#414965",
        "text-primary": "#f5b05c",
        "text-secondary": "#82aaff",
        "text-success": "#5fd7a7",
        "text-warning": "#f2d16b",
        "text-error": "#ff7f8a",
        "footer-background": "#12151f",
    },
)
LIGHT = Theme(
    name="morrow-light",
    primary="#b4530a",
    secondary="#2f5fc4",
    accent="#b4530a",
    success="#0b7a53",
    warning="#8a6500",
    error="#c22f3e",
    foreground="#272b3a",
    background="#fcf9f3",
    surface="#f4eee2",
    panel="#eae1cf",
    dark=False,
    variables={
        "muted": "#656a7c",
        "faint": "#c4bba8",
        "text-primary": "#a54a06",
        "text-secondary": "#2f5fc4",
        "text-success": "#0a6e4b",
        "text-warning": "#7d5c00",
        "text-error": "#b82837",
        "footer-background": "#fcf9f3",
    },
)
FALLBACKS = {"muted": "#8a8f9c", "faint": "#666a75"}
"""Morrow's own variables, for Textual's other themes."""
