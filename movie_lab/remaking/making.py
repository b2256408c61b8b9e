"""Runs a product's commands, and puts what they made in the place of what we ship."""

import hashlib
import shutil
import subprocess
from pathlib import Path

from movie_lab.remaking.products import MODELS, Product
from movie_ros.core.errors import ConfigError
from movie_ros.core.files import write_atomically
from movie_ros.model.catalog import RETIRED_FOLDER, SHORT_HASH_DIGITS, model_files
from movie_ros.model.folder import load_model, replace_model

WORK = Path("out/remade")


def work_folder(product: Product) -> Path:
    """Named after the recipe and all that goes into it, so that nothing resumes from another recipe's work."""
    digest = hashlib.sha256(repr([tuple(map(str, one)) for one in product.commands(Path("out"))]).encode())
    for file in (*product.inputs(), *product.supplied()):
        digest.update(file.read_bytes())
    return WORK / f"{product.name}.{digest.hexdigest()[:8]}"


def require_supplied(product: Product) -> None:
    for file in product.supplied():
        if not file.is_file():
            raise ConfigError(
                f"{product.name} is made from {file}, which is not ours to ship. Put it there as docs/research.md "
                "says, or name only the other models."
            )
    if not product.python.exists():
        raise ConfigError(f"{product.name} needs robosuite's environment. Run scripts/setup_robosuite first.")


def make(product: Product) -> Path:
    """Returns the new file or folder. Commands that have ended well are not run again."""
    work = work_folder(product)
    work.mkdir(parents=True, exist_ok=True)
    out = work / product.shipped.name
    if not (work / "1.done").exists():
        for folder in filter(Path.exists, product.leftovers(out)):
            shutil.rmtree(folder)
    for number, command in enumerate(product.commands(out), 1):
        done = work / f"{number}.done"
        if not done.exists():
            print("python -m", *command, flush=True)
            subprocess.run([product.python, "-m", *map(str, command)], check=True)
            done.touch()
    return out


def ship(made: Path, shipped: Path, *, with_reference: bool = True) -> None:
    if made.is_file():
        write_atomically(shipped, made.read_bytes())
        return
    model = load_model(made)
    # Only these are installed, and so chosen by a task's name alone.
    if shipped.parent == MODELS and shipped.exists():
        _retire(shipped, unless_hash=model.base_hash())
    files = [file for file in model_files(made) if file.exists() and (with_reference or file.parent == made)]
    replace_model(model, shipped, {shipped / file.relative_to(made): file.read_bytes() for file in files})


def _retire(shipped: Path, unless_hash: str) -> None:
    """Users' saved adaptations need it."""
    base_hash = load_model(shipped).base_hash()
    if base_hash != unless_hash:
        kept = MODELS / RETIRED_FOLDER / f"{shipped.name}.{base_hash[:SHORT_HASH_DIGITS]}"
        shutil.copytree(shipped, kept, dirs_exist_ok=True)
