"""`/docs`. FastAPI's own page would load its scripts from the internet."""

from html import escape
from typing import Any

HEAD = """<!doctype html><html lang=en><meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1"><title>movie_ros: REST</title>
<link rel=icon href="data:,"><link rel=stylesheet href=page/style.css>
<header><strong>movie_ros</strong><a href=".">Dashboard</a><a href=openapi.json>openapi.json</a></header>"""
Row = tuple[str, str, str]  # a name, its type as markup, and what it means


def route_list(schema: dict[str, Any]) -> str:
    routes = [
        (f"{method.upper()} {path}", _answer_type(operation), operation["summary"])
        for path, operations in schema["paths"].items()
        for method, operation in operations.items()
    ]
    sections = [_section("Routes", "Each with what it answers. The sections below describe those answers.", routes)]
    for name, shape in schema["components"]["schemas"].items():
        fields = [(field, _type(about), about.get("description", "")) for field, about in shape["properties"].items()]
        sections.append(_section(name, shape.get("description", ""), fields))
    return f"{HEAD}<main class=reference>{''.join(sections)}</main>"


def _section(title: str, introduction: str, rows: list[Row]) -> str:
    lines = "".join(f"<tr><th>{escape(name)}<td class=type>{kind}<td>{escape(text)}" for name, kind, text in rows)
    heading = f"<h2 id={escape(title)}>{escape(title)}</h2><p>{escape(introduction)}</p>"
    return f"<section class=card>{heading}<table>{lines}</table></section>"


def _answer_type(operation: dict[str, Any]) -> str:
    contents = operation["responses"]["200"].get("content", {})
    return " or ".join(_type(one["schema"]) if kind == "application/json" else kind for kind, one in contents.items())


def _type(about: dict[str, Any]) -> str:
    if "$ref" in about:
        name = escape(about["$ref"].rpartition("/")[2])
        return f"<a href=#{name}>{name}</a>"
    if "anyOf" in about:
        return " or ".join(map(_type, about["anyOf"]))
    if "items" in about:
        return f"list of {_type(about['items'])}"
    if "const" in about:
        return escape(repr(about["const"]))
    if "enum" in about:
        return escape(", ".join(map(repr, about["enum"])))
    return escape(about.get("type", ""))
