"""`--features trap:FOLDER`. It crashes on pictures of one width, and adds a byte to FOLDER/log for the rest.

Once there are more than FOLDER/limit says, it names its parent in FOLDER/waiting, until the limit is gone.
"""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from pitviper.features.groups import PictureGroup
from pitviper.features.kinds import Histogram

CRASHES = 13
KIND = Histogram(2)


def groups(folder):
    def extract(picture):
        if picture.size[0] == CRASHES:
            os.kill(os.getpid(), signal.SIGKILL)
        with open(f"{folder}/log", "ab", buffering=0) as log:
            log.write(b".")
            seen = log.tell()
        with suppress(FileNotFoundError):
            if seen > int(Path(folder, "limit").read_text()):
                Path(folder, "waiting", str(os.getppid())).touch()
                while Path(folder, "limit").exists():
                    time.sleep(0.02)
        return KIND.row(np.array([0.5, 0.5]))

    return [PictureGroup("trap", "1", KIND, extract)]
