"""The cleaning step `html`."""

import regex

_INLINE = "a|abbr|b|em|font|i|mark|s|small|span|strong|sub|sup|u"
# Attributes need an `=`, so "a<b and c>d" is text. Their number is capped: the parser compares all pairs.
_TAG = r"/?[a-z][a-z0-9:-]*+(?:\s*+/?|(?=[^<>=]*+=)(?:\s++[^<>\s]*+){1,500}+)>"
_LITERAL = regex.compile(rf"(?i)<(?!!--|!doctype|{_TAG})|&(?!#?[a-z0-9]++;)")
_BREAK = regex.compile(rf"(?i)<(?!!--|/?(?:{_INLINE})[\s>])")
# Its time also grows with the square of the depth, so it gets at most 500 opening tags at once.
_PIECE = regex.compile(r"(?:.[^<]*+(?:</[^<]*+)*+){1,500}+", regex.DOTALL)


def html(text: str) -> str:
    """What a browser would show. A `<` or `&` that begins no tag or entity stays."""
    if "<" not in text and "&" not in text:
        return text
    markup, literals = _LITERAL.subn(lambda sign: f"&#{ord(sign[0])};", text)
    if literals == text.count("<") + text.count("&"):
        return text
    return "".join(map(_shown, _PIECE.findall(_BREAK.sub("\n<", markup))))


def _shown(markup: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(f"<body>{markup}")
    page.strip_tags(["script", "style"])
    return page.body.text() if page.body else ""
