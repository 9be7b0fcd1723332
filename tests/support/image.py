"""What deploy/Dockerfile says, for the tests that stand in for a container engine."""

import json
import shlex
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
DEPLOY = CHECKOUT / "deploy"


def stages():
    """For each, [(instruction, its text)]."""
    found = []
    for line in (DEPLOY / "Dockerfile").read_text().replace("\\\n", "").splitlines():
        instruction, _, text = line.partition(" ")
        if instruction == "FROM":
            found.append([])
        elif found and instruction.isupper():
            found[-1].append((instruction, text))
    return found


def settings(stage, instruction):
    """Of ARG or ENV."""
    words = [word for name, text in stage if name == instruction for word in shlex.split(text)]
    return dict(word.partition("=")[::2] for word in words)


def entrypoint():
    return json.loads(dict(stages()[-1])["ENTRYPOINT"])


def image_variables():
    return settings(stages()[-1], "ENV")


def image_options():
    return {name: value for name, value in image_variables().items() if name.startswith("PITVIPER_")}
