"""What requests and answers hold, and the words for a request that is wrong. They never quote a text."""

import codecs
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

MAX_TEXTS, MAX_CHARS, MAX_EXPLAINED_CHARS = 10_000, 1_000_000, 50_000
MAX_SEPARATORS = 1_000_000  # 16 MiB of empty lists would take seconds to parse, with all clients waiting

Text = Annotated[str, Field(max_length=MAX_CHARS)]
MANY = Field(max_length=MAX_TEXTS, fail_fast=True)


class Question(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, body: Any) -> Any:
        """In place of pydantic's check, which quotes every unknown key."""
        fields = ", ".join(map(repr, cls.model_fields))
        if not isinstance(body, dict):
            raise ValueError(f"The body must be a JSON object. Its fields are {fields}")
        if (key := next((key for key in body if key not in cls.model_fields), None)) is not None:
            named = f" {key!r}" if re.fullmatch(r"\w{1,20}", key, re.ASCII) else ""
            raise ValueError(f"Unknown field{named}. The fields are {fields}")
        return body

    @classmethod
    def read(cls, body: bytes) -> Self:
        if sum(map(body.count, b",[{")) > MAX_SEPARATORS:
            raise HTTPException(413, f"The body has over {MAX_SEPARATORS:,} commas and brackets. Send less.")
        try:
            return cls.model_validate_json(body.removeprefix(codecs.BOM_UTF8))
        except ValidationError as invalid:
            error = invalid.errors(include_input=False)[0]
        if error["type"] == "json_invalid":
            cause = error["ctx"]["error"]
            hint = " A lone surrogate is no text." if re.search("surrogate|hex escape", cause) else ""
            raise HTTPException(400, f"The body is not JSON in UTF-8: {cause}.{hint}")
        if error["type"] == "value_error":
            raise HTTPException(422, f"{error['ctx']['error']}.")
        field, *inner = error["loc"]
        place = f"{field}" + "".join(f"[{index}]" for index in inner if isinstance(index, int))
        raise HTTPException(413 if error["type"].endswith("too_long") else 422, f"{place}: {error['msg']}.")


class Texts(Question):
    model_config = ConfigDict(json_schema_extra={"examples": [{"texts": ["Doctors are hiding this cure!"]}]})

    texts: Annotated[list[Text], MANY] = Field(
        description=f"At most {MAX_TEXTS:,} texts, of at most {MAX_CHARS:,} characters each."
    )
    titles: Annotated[list[Text | None], MANY] | None = Field(
        None, description="Optional: a headline, or null, for each text."
    )
    columns: dict[str, Any] = Field(
        {}, description="Only for a detector that reads more than the text: by name, a value for each text."
    )

    def rows(self, wanted: Sequence[str]) -> list[tuple[Any, ...]]:
        """Each text's title, text and cells of the `wanted` columns. No other column reaches a detector."""
        count = len(self.texts)
        if self.titles is not None and len(self.titles) != count:
            raise HTTPException(422, f"There are {count} texts but {len(self.titles)} titles.")
        if self.columns.keys() != set(wanted):
            needs = f"needs exactly the `columns` {list(wanted)}" if wanted else "reads no `columns`"
            raise HTTPException(422, f"This detector {needs}.")
        columns = [_cells(name, self.columns[name], count) for name in wanted]
        return list(zip(self.titles or [None] * count, self.texts, *columns, strict=True))


def _cells(name: str, cells: Any, count: int) -> list[str]:
    """As text, or the type of a column would depend on the other requests of a batch."""
    if isinstance(cells, list) and len(cells) == count and not any(isinstance(c, list | dict) for c in cells):
        return ["" if cell is None else str(cell) for cell in cells]
    raise HTTPException(422, f"The column {name!r} needs a list with a number, string or null for each text.")


class OneText(Question):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "Doctors are hiding this cure!"}]})

    text: str = Field(
        max_length=MAX_EXPLAINED_CHARS, description=f"At most {MAX_EXPLAINED_CHARS:,} characters."
    )
    title: str | None = Field(None, max_length=MAX_EXPLAINED_CHARS, description="Optional: its headline.")


class Prediction(BaseModel):
    p_fake: float = Field(description="The probability that the text is fake, going by its wording.")
    prediction: Literal["fake", "real"] = Field(description="fake from the threshold on, else real.")
    warning: str | None = Field(description="empty, unknown_words or truncated; null if there is none.")


class Predictions(BaseModel):
    predictions: list[Prediction] = Field(
        description="For each text, in their order, an object with these fields:"
    )


class Explanation(Prediction):
    method: str = Field(description="How the weights were found.")
    pieces: list[tuple[str, float]] = Field(
        description="Pairs of a substring and its weight, which join to the text. Above 0 is towards fake."
    )
    title_pieces: list[tuple[str, float]] = Field(description="The same for the title.")


class Health(BaseModel):
    status: Literal["ok"] = Field("ok", description="Always ok.")
    checkpoint: str = Field(description="The file, as it was named to the server.")
    detector: str = Field(description="Its class.")
    threshold: float = Field(description="The p_fake from which a text is called fake.")
    calibrated: bool = Field(description="Whether p_fake was fitted to labelled texts.")
    columns: list[str] = Field(description="The columns that a request must give beside its texts.")


class Refusal(BaseModel):
    detail: str = Field(description="The cause.")
