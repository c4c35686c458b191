"""The usual names of columns, and which row of a sheet holds them."""

import re
from collections.abc import Collection, Sequence
from statistics import mode
from unicodedata import normalize

# Names of label columns that say what true, yes and 1 mean in them.
IS_FAKE = "is_fake fake is_fake_news fake_news is_false is_rumor is_rumour rumor rumour is_hoax hoax "
IS_FAKE += "is_misinformation misinformation"
IS_REAL = "is_real real is_true is_reliable reliable is_legit is_genuine"
RATING = "rating verdict veracity truth truthfulness our_rating fact_check"

USUAL = {
    "text": "text body content article article_text article_content full_text body_text news_text "
    "news_content news statement claim tweet tweet_text post post_text message caption sentence texto texte "
    "contenido 文本 内容 正文",
    "title": "title headline headlines heading news_title article_title clean_title titulo título titular "
    "titre titel 标题",
    "label": "label labels class target ground_truth gold_label fake_or_real real_or_fake etiqueta 标签 "
    f"{IS_FAKE} {IS_REAL} {RATING}",
    "id": "id uuid post_id tweet_id article_id news_id",
    "date": "date published publish_date published_date publication_date date_published published_at "
    "created_at created_utc timestamp datetime fecha 日期",
    "source": "source publisher outlet site website fuente 来源",
    "domain": "domain topic topics category",
    "language": "language lang",
    "group": "group group_id thread thread_id conversation_id account account_id event_id",
    "image": "image image_path image_file img img_path photo",
    "part": "split part partition subset official_split",
}


def key(name: object) -> str:
    """A column's name without case, spacing, punctuation, or the number that tells repeated names apart."""
    return re.sub(r" \(\d+\)$|[\s_.:?*'\"-]+", "", normalize("NFKC", str(name)).casefold())


def keys(names: str) -> list[str]:
    return [key(name) for name in names.split()]


KEYS = {role: keys(names) for role, names in USUAL.items()}
_ALSO_VALUES = keys("fake real fake_news rumor rumour hoax misinformation reliable")  # so no sign of a header
_ROLES = {name: role for role, names in KEYS.items() for name in names if name not in _ALSO_VALUES}


def score(row: Sequence[object], wanted: Collection[str]) -> int:
    """How many kinds of column a row names. `wanted` are the keys of the names that the user gave."""
    names = {key(cell) for cell in row if isinstance(cell, str) and len(cell) < 200}
    return len({_ROLES[name] for name in names if name in _ROLES}) + 2 * len(names.intersection(wanted))


def filled(row: Sequence[object]) -> int:
    return sum(bool(str(cell).strip()) for cell in row)


def find_header(rows: Sequence[Sequence[object]], wanted: Collection[str]) -> int:
    """The index of the header among a table's first rows, which may start with a title or export details."""
    widths = [filled(row) for row in rows]
    scores = [score(row, wanted) for row in rows]
    data = [width for width in widths if width]
    common = mode(data[len(data) // 2 :] or [0])
    first = next(index for index, width in enumerate(widths) if width >= common)
    # Below the first full row, a usual word such as "news" is a value, unless its row has little else.
    candidates = [
        index
        for index, row in enumerate(rows)
        if scores[index]
        and (len(row) >= common or scores[index] > 1)
        and (widths[index] >= common - 1 if index <= first else 2 * scores[index] > widths[index])
    ]
    return max(candidates, key=lambda index: (scores[index], widths[index], -index), default=first)


def distinct(names: Sequence[object]) -> list[str]:
    """Column names without stray spaces, and with a number after each repeat."""
    seen: dict[str, int] = {}
    result = []
    for name in (str(name).strip() for name in names):
        seen[name] = seen.get(name, 0) + 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return result
