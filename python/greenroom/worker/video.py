"""The job of writing pictures to a video file, each as it comes.

Greenroom                                  The worker
{"path"}                                   (empty) it has what that kind of file needs
{"shape", "per_second"}, and the pixels    (empty)
(empty) that is all                        (empty) the file is whole
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from PIL import GifImagePlugin, Image

from .channel import fail, receive, receive_json, send

Pictures = Iterator[tuple[Image.Image, float]]  # Each with how many there are in a second.


def received_pictures() -> Pictures:
    size = None
    while (message := receive()) is not None:
        head, pixels = message
        height, width, _ = head["shape"]
        size = size or (width, height)
        yield Image.frombytes("RGB", (width, height), pixels).resize(size), head["per_second"]
        send()


def write_gif(path: str, pictures: Pictures) -> None:
    """A GIF counts in hundredths of a second, and players want at least two for a picture."""
    due = shown = 0.0
    with open(path, "wb") as file:
        for picture, per_second in pictures:
            due += 100 / per_second
            hundredths = round(due - shown) if shown else max(round(due), 2)
            if hundredths < 2:
                continue
            reduced = picture.quantize(method=Image.Quantize.FASTOCTREE)
            if not shown:
                file.writelines(GifImagePlugin.getheader(reduced, info={"loop": 0})[0])
            options = {"duration": 10 * min(hundredths, 65_535), "include_color_table": True}
            file.writelines(GifImagePlugin.getdata(reduced, (0, 0), **options))
            shown += hundredths
        file.write(b";")


def write_mp4(path: str, pictures: Pictures) -> None:
    import imageio.v2
    import numpy as np

    writer: Any = None
    for picture, per_second in pictures:
        if writer is None:
            writer = imageio.v2.get_writer(path, fps=per_second, macro_block_size=2)
        writer.append_data(np.asarray(picture))
    if writer is not None:
        writer.close()


def main() -> None:
    path: str = receive_json()["path"]
    is_gif = path.lower().endswith(".gif")
    if not is_gif:
        try:
            import imageio  # noqa: F401
            import imageio_ffmpeg  # noqa: F401
        except ImportError as missing:
            advice = "needs imageio[ffmpeg] for an .mp4, though not for a .gif"
            fail("interpreter", f"{sys.executable} {advice}: {missing}")
    send()
    try:
        (write_gif if is_gif else write_mp4)(path, received_pictures())
    except OSError as error:
        fail("step", f"cannot write {path}: {error.strerror or error}")
    send()
