import pytest
import yaml

from fnd.errors import FndError
from fnd.evaluation.compare import Design, Scale
from fnd.runs.parsing import CONFIGS

LIAR = {"class_path": "LIAR"}
BASE = {
    "detectors": ["CNN", "SVM"],
    "searches": [None, "TPE"],
    "corpora": ["LIAR", "ISOT"],
    "seeds": [5, 3, 4],
}


@pytest.fixture
def read(tmp_path):
    def design(only=(), scale=None, **sections):
        (tmp_path / "c.yaml").write_text(yaml.safe_dump(BASE | sections, sort_keys=False))
        return Design.read(str(tmp_path / "c.yaml"), only=only, scale=scale)

    return design


def test_a_detector_can_be_limited_and_a_control_follows_its_corpus(read):
    few = {"class_path": "BERT", "seeds": 2, "searches": [None], "corpora": "ISOT"}
    design = read(detectors={"all": "CNN", "few": few}, shuffled=True)
    assert design.detectors["few"] == {"class_path": "BERT", "init_args": {}}
    cells = [(cell.corpus, cell.search, cell.seed) for cell in design.cells() if cell.detector == "few"]
    assert cells == [(corpus, "none", seed) for corpus in ("ISOT", "ISOT-shuffled") for seed in (5, 3)]
    assert [each["init_args"] for each in design.corpora.values()] == [{}] * 2 + [
        {"shuffle_labels": True}
    ] * 2


def test_only_joins_names_of_one_kind_and_narrows_across_kinds(read):
    design = read(only=["CNN", "SVM", "corpus=ISOT", "TPE", "seed=3"])
    chosen = list(map(str, filter(design.selects, design.cells())))
    assert chosen == ["ISOT / CNN / TPE / seed3", "ISOT / SVM / TPE / seed3"]


def test_config_brings_the_files_trainer_without_its_search(read):
    file = "configs/papers/sto_dbn_isot.yaml"
    own = {"config": file, "init_args": {"patience": 3}, "trainer": {"callbacks+": "Timer"}}
    design = read(detectors={"bare": file, "own": own})
    assert design.trainers == {"own": {"max_epochs": 100, "callbacks+": ["Timer"]}}
    assert design.detectors["own"]["init_args"] == {"embedding_size": 50, "patience": 3}


def test_the_reference_and_the_metric(read):
    assert read(reference="TPE").reference == {"search": "TPE"}
    assert read(reference="SVM/none").reference == {"detector": "SVM", "search": "none"}
    assert read(show=["f1", "test/auc"]).metric == "test/f1"


def test_caps(read):
    design = read(scale=Scale.parse("rows=50, seeds=1"), folds=5)
    assert (design.seeds, design.folds, design.scale.rows) == ([5], 2, 50)
    for text in ("0.1", "row=5", "seeds=0", "rows=-1"):
        with pytest.raises(FndError, match="cap"):
            Scale.parse(text)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"reference": "SVN"}, "Did you mean 'SVM'"),
        ({"metric": "val/accuracy"}, "Unknown metric"),
        ({"metric": ["f1", "auc"]}, "Unknown metric"),
        ({"show": {"f1": 1}}, "Unknown metric"),
        ({"reports": True}, "first, all, none"),
        ({"shuffled": ["lair"]}, "Did you mean 'LIAR'"),
        ({"shuffled": True, "corpora": {"a": LIAR, "a-shuffled": LIAR}}, "given 2 times"),
        ({"only": ["CNM"]}, "detector=CNN"),
        ({"only": ["CNN"], "corpora": {"CNN": LIAR}}, "ambiguous"),
        ({"only": ["seed=4"], "detectors": {"a": {"class_path": "CNN", "seeds": 1}}}, "No run fits"),
        ({"detectors": {"a": {"class_path": "CNN", "seeds": [3]}}}, "whole number"),
        ({"detectors": {"a": {"class_path": "CNN", "searches": "TPE"}}}, "No detector runs with the search"),
        ({"detectors": {"a": {"class_path": "CNN", "corpora": []}}}, "Unknown corpus"),
        ({"detectors": {"a": {"class_path": "CNN", "trainer": 3}}}, "`trainer` takes settings"),
        ({"detectors": {"a": {"class_path": "CNN", "config": "a.yaml"}}}, "either `class_path` or `config`"),
        ({"detectors": {"a": {"config": "CNN"}}}, "takes a YAML file"),
        ({"corpora": {"a": LIAR | {"test_on": "a"}, "b": LIAR}}, "Unknown corpus in `test_on`"),
        ({"corpora": {"a": LIAR | {"test_on": "others"}}}, "no other corpus"),
        ({"corpora": {"a": LIAR | {"train": False}, "b": LIAR}}, "no `test_on` names it"),
    ],
)
def test_mistakes(read, sections, message):
    with pytest.raises(FndError, match=message):
        read(**sections)


@pytest.mark.parametrize("path", sorted((CONFIGS / "compare").glob("*.yaml")), ids=lambda path: path.stem)
def test_each_shipped_comparison_reads_and_names_itself(path):
    assert list(Design.read(str(path)).cells())
    assert path.read_text().startswith(f"# fnd compare --config configs/compare/{path.name} ")
