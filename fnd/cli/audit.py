"""`fnd audit`: tell whether a corpus can be trusted."""

from pathlib import Path

from fnd.errors import FndError
from fnd.evaluation.audit import audit, render
from fnd.evaluation.audit.page import check_page, write_audit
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
    parser.add_argument(
        "--output", type=Path | None, help="Also write the result to this .json file, or to this .html page."
    )
    with short_errors():
        options = parser.instantiate(parser.parse_args(data_sections(argv)))
    output = options.output and options.output.expanduser()
    as_page = output and output.suffix.lower() == ".html"
    if as_page:
        check_page(output)
    elif output and output.suffix.lower() != ".json":
        raise FndError(
            f"`--output` takes a JSON file or a page, such as audit.json or audit.html; got {output}."
        )
    else:
        check_json_output(output, first_key="corpus")
    result = audit(options.data)
    print(render(result))
    if as_page:
        write_audit(output, result, options.data)
    elif output:
        write_text(output, as_json(result))
