"""Builds the package without a network, installs it outside the checkout, and runs the example."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from servers import run

CLIENT = Path(__file__).parent.parent

pytestmark = [pytest.mark.once, pytest.mark.postgres]


@pytest.fixture(scope="module")
def origins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    # The wheel is made from the sdist.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, CLIENT)
    # A repository of its own has what is not committed yet, and does not need the checkout to be one.
    repository = folder / "repository"
    shutil.copytree(CLIENT, repository / "clients/python")
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *command)
    return {
        "sdist": next(folder.glob("*.tar.gz")),
        "wheel": next(folder.glob("*.whl")),
        "git": f"git+file://{repository}#subdirectory=clients/python",
    }


@pytest.mark.parametrize("origin", ["sdist", "wheel", "git"])
def test_the_installed_package_runs_the_example(world, origins, origin, tmp_path):
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    outside = {"cwd": tmp_path, "env": {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}}
    run(python, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-cache", origins[origin], **outside)
    assert next(tmp_path.glob("venv/lib/*/site-packages/freshet/py.typed"))
    run(python, "-c", "import freshet.sqlalchemy", **outside)

    shutil.copy(CLIENT / "examples/books.py", tmp_path)
    output = run(python, "books.py", world.database.url, world.freshet.url, **outside)
    assert output == "From the cache: Ann\nStraight after an UPDATE: Ann!\n"
