"""`/docs`. FastAPI's own page would load its scripts from the internet."""

from html import escape
from typing import Any


def route_list(schema: dict[str, Any]) -> str:
    routes = [
        (f"{method.upper()} {path}", operation["summary"])
        for path, operations in schema["paths"].items()
        for method, operation in operations.items()
    ]
    sections = {"Routes": routes} | {
        name: [(field, about.get("description", "")) for field, about in shape["properties"].items()]
        for name, shape in schema["components"]["schemas"].items()
    }
    body = "".join(
        f"<section class=card><h2>{escape(title)}</h2><table>"
        + "".join(f"<tr><th>{escape(name)}<td>{escape(text)}" for name, text in rows)
        + "</table></section>"
        for title, rows in sections.items()
    )
    return (
        "<!doctype html><html lang=en><meta charset=utf-8><title>movie_ros: REST</title>"
        f"<link rel=stylesheet href=page/style.css><main><p>Types are in <a href=openapi.json>openapi.json</a>.{body}"
    )
