"""Corpora and users' files as DataModules. In every table, label 1 is fake."""

from fnd.data.corpora.dgm4 import DGM4
from fnd.data.corpora.fakeddit import Fakeddit
from fnd.data.corpora.fakenewsnet import BuzzFeed, GossipCop, PolitiFact
from fnd.data.corpora.isot import ISOT
from fnd.data.corpora.liar import LIAR
from fnd.data.corpora.weibo21 import Weibo21
from fnd.data.corpus import Corpus
from fnd.data.files import Files
from fnd.data.joined import Joined
from fnd.data.reading.texts import read_texts
from fnd.data.reading.writing import check_writable, write_table

__all__ = [
    "DGM4",
    "ISOT",
    "LIAR",
    "BuzzFeed",
    "Corpus",
    "Fakeddit",
    "Files",
    "GossipCop",
    "Joined",
    "PolitiFact",
    "Weibo21",
    "check_writable",
    "read_texts",
    "write_table",
]
