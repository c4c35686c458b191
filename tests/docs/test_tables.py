import pandas as pd


def test_the_results_page_shows_the_kept_runs():
    from benchmarks import table

    assert all(table.rewritten(page) == page.read_text() for page in table.PAGES)
    runs = pd.DataFrame({"test/accuracy": [0.9, 0.92]})
    assert table.score(runs) == "91.0 ± 1.4"
