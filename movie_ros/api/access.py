"""Who may ask what. It runs before every route."""

import hmac

from starlette import status
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from movie_ros.api.port import is_loopback

MAX_BODY_BYTES = 4096
SAFE_HEADERS = {
    # No other site may frame the page and have the operator click in it, or show our pictures.
    "content-security-policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


class Access:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFE_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            code, reason = refusal
            challenge = {"www-authenticate": "Bearer"} if code == status.HTTP_401_UNAUTHORIZED else None
            app = JSONResponse({"success": False, "message": reason}, code, challenge)
        await app(scope, receive, send_safely)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers, reads = Headers(scope=scope), scope["method"] in ("GET", "HEAD")
        host = headers.get("host", "")
        if self._token:
            scheme, _, offered = headers.get("authorization", "").partition(" ")
            proven = scheme.lower() == "bearer" and hmac.compare_digest(offered.strip().encode(), self._token.encode())
            # The page itself holds no data, and asks for the token.
            if not (proven or (reads and (scope["path"] == "/" or scope["path"].startswith("/page/")))):
                return 401, "Send the token, as `Authorization: Bearer TOKEN`."
        elif not is_loopback(host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]):
            # Another site can point its own name at 127.0.0.1.
            return 403, "Without a token, only 127.0.0.1 and localhost are served. Use one of them, or set token_file."
        foreign = "origin" in headers and headers["origin"].partition("://")[2] != host
        if not reads and (foreign or headers.get("sec-fetch-site", "none") not in ("same-origin", "none")):
            return 403, "Another site's page may not work the controls."
        if "transfer-encoding" in headers:
            return 411, f"Send a Content-Length, of at most {MAX_BODY_BYTES} bytes."
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return 413, f"The body is over the limit of {MAX_BODY_BYTES} bytes."
        return None
