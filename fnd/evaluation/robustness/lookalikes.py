"""Characters that a reader takes for one another."""

from unicodedata import normalize

_LATIN, _CYRILLIC = "aceijopsxyABCEHIJKMOPSTX", "асеіјорѕхуАВСЕНІЈКМОРЅТХ"
_CHINESE = (
    "的旳 是昰 了孒 不丕 在茌 有冇 我莪 个亇 为办 国囯 上丄 下卞 来耒 到刭 们扪 你妳 说悦 "
    "时吋 天夭 今令 未末 己已 土士 市巿 千干 万方 元无 王玊 主圭 全仝 发犮 家冢 新薪 情倩 "
    "请清 转啭 快怏 看着 间问 因困 名各 员贠 候侯 微徽 博搏 视砚 网冈 警謷 察蔡 院皖 疫疲"
)
# Each Kangxi radical has a code of its own beside that of its character. Copying from a PDF often gives it.
_RADICALS = [chr(code) for code in range(0x2F00, 0x2FD6)]

LOOKALIKES = (
    dict(zip(_LATIN + _CYRILLIC, _CYRILLIC + _LATIN, strict=True))
    | {pair[0]: pair[1] for pair in _CHINESE.split()}
    | {normalize("NFKC", radical): radical for radical in _RADICALS}
)
