"""Reading a call in which some cases are malformed, so that the others still run."""

from __future__ import annotations

from typing import Any

from pydantic import ValidationError

from explorer.core.text import counted, problems
from explorer.tools.inputs import Input


def read_sound_cases(tool: type[Input], arguments: dict[str, Any]) -> tuple[Input, str]:
    """The input, and a line on the cases left out. To drop only a stray key could change what its case claims."""
    try:
        return tool.model_validate(arguments), ""
    except ValidationError as error:
        places = [problem["loc"] for problem in error.errors()]
        if not all(len(place) > 1 and place[0] == "cases" for place in places):
            raise
        faulty = {place[1] for place in places}
        sound = [case for index, case in enumerate(arguments["cases"]) if index not in faulty]
        if not sound:
            raise
        complaint = f"{counted(len(faulty), 'case')} not run, counting from 0: {problems(error)}\n"
        return tool.model_validate(arguments | {"cases": sound}), complaint
