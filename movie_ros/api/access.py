"""Who may ask what. It runs before every route."""

import hmac

from starlette import status
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import HTMLResponse, JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from movie_ros.api.port import is_loopback

MAX_BODY_BYTES = 4096  # the largest body that any route takes is one shift
SAFE_HEADERS = {
    # No other site may frame the page and have the operator click in it, or show our pictures.
    "content-security-policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}

# A browser cannot send the token when it opens a route, so it is given this page, which asks again with it.
SIGN_IN_PAGE = """<!doctype html><html lang=en><meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1"><title>movie_ros: sign in</title>
<link rel=icon href="data:,"><link rel=stylesheet href="{root}page/style.css">
<script type=module src="{root}page/signin.js"></script>
<form id=login class=card><label>This service needs its token
<input id=token type=password autocomplete=current-password required></label>
<button>Connect</button> <span id=login-note role=alert></span></form>"""


class Access:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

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
            if challenge and scope["method"] == "GET" and "text/html" in Headers(scope=scope).get("accept", ""):
                root = "../" * (scope["path"].count("/") - 1)
                app = HTMLResponse(SIGN_IN_PAGE.format(root=root), code, challenge)
        await app(scope, receive, send_safely)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        reads = scope["method"] in ("GET", "HEAD")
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
