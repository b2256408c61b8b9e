"""Lists, a fact to a line, all that a user's program can depend on. Run it at a release to write surface.txt."""

import inspect

import typer
from pydantic import BaseModel

import movie_ros
import sim_bridge
from movie_ros import graph
from movie_ros.adaptation.settings import METHODS
from movie_ros.api.app import create_app
from movie_ros.cell import Cell
from movie_ros.cli.commands import app
from movie_ros.model.catalog import shipped_models
from movie_ros.model.config import PlannerConfig
from movie_ros.ros import messages
from sim_bridge.shifts import SHIFTS
from sim_bridge.tasks import TASKS


def parameters(name, function):
    yield name
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        position = f" at {place}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
        yield f"{name} takes {parameter.name}{position}"
        if parameter.default is not parameter.empty:
            yield f"{name} may leave out {parameter.name}"


def python_names():
    for package in (movie_ros, sim_bridge):
        for name in package.__all__:
            value, full_name = getattr(package, name), f"python {package.__name__}.{name}"
            if inspect.isfunction(value):
                yield from parameters(full_name, value)
                continue
            yield from (f"{full_name} is a {base.__name__}" for base in value.__mro__ if issubclass(base, Exception))
            yield full_name
            for attribute, member in vars(value).items():
                if inspect.isfunction(member) and (attribute == "__init__" or not attribute.startswith("_")):
                    yield from parameters(f"{full_name}.{attribute}", member)
                elif isinstance(member, property) and not attribute.startswith("_"):
                    yield f"{full_name}.{attribute}"


def flags(command, name="command movie-ros"):
    yield name
    for parameter in command.params:
        yield from (f"{name} {option}" for option in parameter.opts + parameter.secondary_opts)
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from flags(subcommand, f"{name} {word}")


def keys(name, model):
    for key, field in model.model_fields.items():
        yield f"{name}{key}"
        for kind in (field.annotation, *getattr(field.annotation, "__args__", ())):
            if inspect.isclass(kind) and issubclass(kind, BaseModel):
                yield from keys(f"{name}{key}.", kind)


def settings():
    for file, defaults in graph.LAUNCH_FILES.items():
        yield from (f"launch {file} {name}:={value}" for name, value in defaults)
    for name, method in METHODS.items():
        yield f"method {name}"
        yield from keys(f"method {name} takes ", type(method.defaults))
    yield from keys("setting planner.", PlannerConfig)
    yield from keys("cell ", Cell)


def routes():
    described = create_app(None, None).openapi()
    for path, methods in described["paths"].items():
        yield from (f"route {method.upper()} {path}" for method in methods)
    for name, schema in described["components"]["schemas"].items():
        yield from (f"json {name}.{field}" for field in schema.get("properties", ()))


def topics():
    for topic in vars(messages).values():
        if isinstance(topic, messages.Topic):
            yield f"topic {topic.name} {topic.message_type.__name__}{' latched' if topic.latched else ''}"


def names():
    for kind, known in (("task", TASKS), ("shift", SHIFTS), ("model", shipped_models())):
        yield from (f"{kind} {name}" for name in known)


def surface():
    for facts in (python_names(), flags(typer.main.get_command(app)), settings(), routes(), topics(), names()):
        yield from facts


if __name__ == "__main__":
    print("\n".join(sorted(set(surface()))))
