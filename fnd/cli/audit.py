"""`fnd audit`: tell whether a corpus can be trusted."""

from pathlib import Path

from fnd.evaluation.audit import audit, render
from fnd.runs.mistakes import short_errors
from fnd.runs.parsing import check_json_output, corpus_parser, data_sections
from fnd.storage import as_json, write_text


def main(argv: list[str]) -> None:
    parser = corpus_parser(
        prog="fnd audit",
        description="Report a corpus's balance, unusable rows, overlap between splits and shortcuts.",
    )
    parser.add_argument(
        "--config", help="A YAML file whose `data` section is read, such as a run's config.yaml."
    )
    parser.add_argument("--output", type=Path | None, help="Also write the result to this JSON file.")
    with short_errors():
        options = parser.instantiate(parser.parse_args(data_sections(argv)))
    check_json_output(options.output, first_key="corpus")
    result = audit(options.data)
    print(render(result))
    if options.output:
        write_text(options.output.expanduser(), as_json(result))
