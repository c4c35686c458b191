"""`fnd serve`: answer HTTP requests with a checkpoint."""

from fnd.deploy.extras import require_extra
from fnd.deploy.server.listening import reserved, run
from fnd.models.arguments import require_positive
from fnd.runs.parsing import CheckpointParser


def main(argv: list[str]) -> None:
    parser = CheckpointParser("serve", "Answer POST /predict with a checkpoint, and show a page to try it.")
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="The address to listen on. By default, this machine's alone.")
    add("--port", type=int, default=8000, help="8000 by default; 0 takes any free one.")
    add("--batch_size", type=int, default=64, help="Requests are joined up to this many texts (64).")
    add("--max_requests", type=int, default=256, help="Requests in progress, 256 by default. More get 503.")
    options = parser.parse_args(argv)
    require_positive(batch_size=options.batch_size, max_requests=options.max_requests)
    require_extra("serve")
    from fnd.deploy.server.app import create_app

    with reserved(options.host, options.port) as listener:
        detector = parser.detector(options)
        run(create_app(detector, options.ckpt_path, options.batch_size, options.max_requests), listener)
