"""A detector behind HTTP. Only `listening` can be imported without the extra `serve`."""
