import mimetypes
import socket
import sys

import numpy as np
import pytest
from filelock import FileLock
from starlette.websockets import WebSocketDisconnect

from silentspeech.studio.app import MAX_JSON_BYTES, create_app
from silentspeech.studio.channel import HEADER


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_other_accounts_cannot_open_a_new_studio_and_an_existing_one_keeps_its_mode(open_studio, tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared").chmod(0o750)
    modes = [open_studio(tmp_path / name).root.stat().st_mode & 0o777 for name in ("new", "shared")]
    assert modes == [0o700, 0o750]


def test_every_route_but_the_pages_own_files_needs_the_token(studio):
    routes = [(method, r.path) for r in studio.client.app.routes for method in getattr(r, "methods", ())]
    assert len(routes) > 10
    for method, path in routes:
        for query in ({}, {"token": "wrong"}, {"token": "é"}):
            assert studio.client.request(method, path, params=query).status_code == 403
    assert studio.request("GET", "/").status_code == studio.client.get("/static/main.js").status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.test:8765"},
        {"origin": "http://other.test"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ],
)
def test_another_host_or_origin_is_refused_even_with_the_token(studio, headers):
    assert studio.request("GET", "/api/state", headers=headers).status_code == 403
    address = f"ws://127.0.0.1:8765/api/live/record?streams=lips&token={studio.access.token}"
    with pytest.raises(WebSocketDisconnect), studio.client.websocket_connect(address, headers=headers):
        pass


def test_a_socket_needs_the_token(studio):
    with (
        pytest.raises(WebSocketDisconnect),
        studio.client.websocket_connect("ws://127.0.0.1:8765/api/live/record"),
    ):
        pass


def test_the_launch_address_works_once(studio):
    address = studio.access.launch_address
    assert str(studio.client.get(address).url) == studio.access.address
    assert studio.client.get(address).status_code == 403


def test_nothing_outside_the_folder_is_served(studio, tmp_path):
    (tmp_path / "outside.mp4").write_text("private")
    (studio.root / "inside.mp4").write_text("a take")
    (studio.root / "link.mp4").symlink_to(tmp_path / "outside.mp4")
    (studio.root / "recordings.tsv").write_text(
        "id\tspeaker\tlips\nin\tanna\tinside.mp4\nout\tanna\t../outside.mp4\nlink\tanna\tlink.mp4\n"
    )
    answers = [
        studio.request("GET", "/api/take", {"id": key, "stream": "lips"}) for key in ("in", "out", "link")
    ]
    assert [answer.status_code for answer in answers] == [200, 400, 400] and answers[0].text == "a take"
    assert studio.client.get("/static/%2e%2e/app.py").status_code == 404
    (studio.root / "voices").mkdir()
    for voice in ("../../outside.mp4", "a\0"):
        studio.set(voice=voice)
        assert "refused.no-such-file" in studio.request("POST", "/api/speech", json={"text": "hello"}).text


def test_a_speakers_name_never_leads_out_of_the_folder(studio):
    assert studio.other("../../x").speaker.place("runs").resolve().parent == studio.root / "runs"


def test_large_or_malformed_requests_get_a_message(studio):
    assert studio.request("PATCH", "/api/settings", content=bytes(MAX_JSON_BYTES + 1)).status_code == 413
    for body in (b"", b"[]", b"[" * 10_000, b'{"text": 3}'):
        for method, path in (("PATCH", "/api/settings"), ("POST", "/api/speech")):
            assert studio.request(method, path, content=body).status_code == 400


@pytest.mark.parametrize(
    "packet",
    [
        b"",
        HEADER.pack(0, 1, 4, 4, 0, 0),
        HEADER.pack(np.nan, 1, 1, 1, 0, 0) + b"x",
        HEADER.pack(0, 2, 1, 1, 0, 0) + b"xx",
    ],
)
def test_a_damaged_frame_gets_a_message(studio, packet):
    with studio.open("record") as page:
        page.socket.send_bytes(packet)
        assert page.socket.receive_json()["message"]["key"] == "refused.damaged-frame"


def test_a_busy_port_or_folder_is_named(ssi, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        outcome = ssi("studio", tmp_path, "--no-browser", "--port", busy.getsockname()[1])
    assert outcome.status == 1 and "in use" in outcome.err
    with FileLock(tmp_path / ".ssi" / "studio.lock"):
        outcome = ssi("studio", tmp_path, "--no-browser")
    assert outcome.status == 1 and "Another studio" in outcome.err


def test_scripts_are_served_as_such_whatever_the_system_calls_them(studio):
    mimetypes.add_type("text/plain", ".js")
    create_app(studio.folder, studio.access)
    assert studio.client.get("/static/main.js").headers["content-type"].startswith("text/javascript")
