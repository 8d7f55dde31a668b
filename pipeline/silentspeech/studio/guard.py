"""Who may use the studio: only the page that its own launch opened."""

import secrets
from dataclasses import dataclass, field

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK = "127.0.0.1"
STATIC = "/static/"
"""The page's own code and style, which hold nothing of the user's and so need no token."""

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self' blob:; "
        "connect-src 'self'; frame-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    ),
    "cache-control": "no-store",  # the browser's cache is no place for a patient's pictures
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


@dataclass
class Access:
    """The secrets of one launch. They travel in the address: a cookie would go to every local port."""

    port: int
    token: str = field(default_factory=secrets.token_urlsafe)
    ticket: str | None = field(default_factory=secrets.token_urlsafe)
    """Leads to the token once. The browser is started with it, since other users can read command lines."""

    @property
    def address(self) -> str:
        """Where the page is."""
        return f"http://{LOOPBACK}:{self.port}/?token={self.token}"

    @property
    def launch_address(self) -> str:
        """Leads to `address`, once."""
        return f"http://{LOOPBACK}:{self.port}/?ticket={self.ticket}"


@dataclass(frozen=True)
class Guard:
    """Middleware that checks Host, Origin and token, and gives every response the content policy."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer: ASGIApp | None = self._intercept(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            answer = WebSocketClose()
        await (answer or self.app)(scope, receive, send_with_headers)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        access, host = self.access, request.headers.get("host", "").lower()
        port = "" if access.port == 80 else f":{access.port}"
        if host not in (LOOPBACK + port, "localhost" + port):
            return PlainTextResponse(f"The studio answers only at {LOOPBACK}.", 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("The studio answers only its own page.", 403)
        if access.ticket and _gives(request, "ticket", access.ticket):
            access.ticket = None
            return RedirectResponse(access.address, 303)
        if request.scope["path"].startswith(STATIC) or _gives(request, "token", access.token):
            return None
        return PlainTextResponse("Open the whole address that 'ssi studio' printed, with its token.", 403)


def _gives(request: HTTPConnection, name: str, secret: str) -> bool:
    return secrets.compare_digest(request.query_params.get(name, "").encode(), secret.encode())
