"""Starting the studio."""

import logging
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from filelock import FileLock, Timeout

from silentspeech.errors import InputError
from silentspeech.files import StrPath
from silentspeech.studio.app import create_app
from silentspeech.studio.channel import MAX_PACKET_BYTES
from silentspeech.studio.folder import Folder
from silentspeech.studio.guard import LOOPBACK, Access
from silentspeech.studio.take import remove_unfinished

USUAL_PORT = 8765
"""A browser remembers the chosen cameras, and the leave to use them, by port."""

_log = logging.getLogger(__name__)


def serve(
    folder: StrPath, *, port: int | None = None, browser: bool = True, announce: Callable[[str], None]
) -> None:
    """Run the studio on `folder` until Ctrl-C. `announce` is given the page's address, with its token."""
    root = Path(folder)
    if root.is_file():
        raise InputError(f"{root} is a file. Name a folder: a new one, or one that holds recordings.tsv.")
    studio = Folder(root)
    try:
        lock = FileLock(studio.private / "studio.lock", timeout=0).acquire()
    except Timeout:
        raise InputError(f"Another studio is open on {root}. Use that one, or stop it.") from None
    with lock, _listen(port) as listener:
        access = Access(listener.getsockname()[1])
        remove_unfinished(studio)
        config = uvicorn.Config(
            create_app(studio, access),
            lifespan="off",
            log_level="warning",
            ws_max_size=MAX_PACKET_BYTES,
            ws_per_message_deflate=False,
            ws_ping_interval=None,  # the answer would queue behind frames on a slow machine
            timeout_graceful_shutdown=5,
        )
        announce(access.address)
        _log.info("The studio keeps everything in %s. Stop it with Ctrl-C.", studio.root)
        if browser:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=(access.launch_address,), daemon=True).start()
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((LOOPBACK, 0))
        raise InputError(
            f"Port {port} is in use or reserved. Choose another, or leave --port out."
        ) from error
