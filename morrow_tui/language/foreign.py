"""Noticing a prompt in a language that an English-only encoder cannot read."""

import re

_SAMPLE = 600
_WORD = re.compile(r"[^\W\d_]+")
_NOT_PROSE = re.compile(r"```.*?(?:```|\Z)|`[^`]*`|\"[^\"]*\"|“[^”]*”|\S*[/\\@_=]\S*", re.DOTALL)
_LAST_LATIN = "\u024f"
_VIETNAMESE = range(0x1E00, 0x1F00)
_ENGLISH = frozenset(
    """the and of to is are was for with this that it you my your what how why please can could should would
    i from have has be not about into does write give make translate mean means""".split()
)
# Small words of languages written in Latin letters, leaving out any that English also uses.
_FOREIGN = frozenset(
    """el los las una unos del por para que qué cómo como es está favor puedes escribe mi sus pero muy dame
    le les des une est et pour avec dans je tu vous moi mon cette ce qui sur pas du de la un en au peux
    écris plaît il quel quelle der das und ist nicht ein eine einen ich mir mich bitte für mit wie zu auf
    meine mein kannst du schreibe schreib dem gli della che sono di scrivi puoi questo questa favore
    uma não você meu minha escreva os da em um het een van voor niet ik mijn je hoe wat schrijf
    och att är jag det på för og er jeg ikke jak nie się jest proszę napisz czy bir bu için ve nasıl lütfen
    yang dan saya untuk tolong dengan ini apa""".split()
)


def looks_foreign(prompt: str) -> bool:
    words = _WORD.findall(_NOT_PROSE.sub(" ", prompt[:_SAMPLE]).lower())
    english = sum(word in _ENGLISH for word in words)
    letters = "" if all(map(str.isascii, words)) else "".join(words)
    other_script = sum(letter > _LAST_LATIN for letter in letters)
    if other_script > len(letters) * 0.3 or sum(ord(letter) in _VIETNAMESE for letter in letters) > 1:
        return english < 2
    foreign = len({word for word in words if word in _FOREIGN or not word.isascii()})
    return foreign >= 2 and foreign > 2 * english and foreign >= len(set(words)) / 6
