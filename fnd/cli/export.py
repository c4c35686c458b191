"""`fnd export`: write a checkpoint as ONNX."""

from pathlib import Path

from fnd.deploy.export.writing import check_output, export
from fnd.runs.parsing import CheckpointParser
from fnd.storage import as_json


def main(argv: list[str]) -> None:
    parser = CheckpointParser(
        "export", "Write a checkpoint as one ONNX file, after checking that onnxruntime gives its results."
    )
    parser.add_argument("--output", help="The .onnx file. By default, beside the checkpoint with its name.")
    options = parser.parse_args(argv)
    output = Path(options.output or f"{options.ckpt_path.removesuffix('.ckpt')}.onnx").expanduser()
    check_output(output)
    detector = parser.detector(options)
    print(as_json({"output": str(output), "threshold": detector.threshold} | export(detector, output)))
