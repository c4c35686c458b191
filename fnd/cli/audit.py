"""`fnd audit`: tell whether a corpus can be trusted."""

from pathlib import Path

from fnd.cli.outputs import checked_outputs
from fnd.evaluation.audit import audit, render
from fnd.evaluation.audit.page import write_audit
from fnd.runs.mistakes import short_errors
from fnd.runs.parsing import corpus_parser, data_sections
from fnd.storage import as_json, write_text

OUTPUTS = {".json": r'^\{\s*"corpus":', ".html": '<meta name="generator" content="fnd '}


def main(argv: list[str]) -> None:
    parser = corpus_parser(
        prog="fnd audit",
        description="Report a corpus's balance, unusable rows, overlap between splits and shortcuts.",
    )
    parser.add_argument(
        "--config", help="A YAML file whose `data` section is read, such as a run's config.yaml."
    )
    parser.add_argument(
        "--output", type=Path | None, help="Also write the result to this .json file, or to this .html page."
    )
    with short_errors():
        options = parser.instantiate(parser.parse_args(data_sections(argv)))
    outputs = checked_outputs([options.output] if options.output else [], OUTPUTS)
    result = audit(options.data)
    print(render(result))
    for path in outputs:
        if path.suffix.lower() == ".html":
            write_audit(path, result, options.data)
        else:
            write_text(path, as_json(result))
