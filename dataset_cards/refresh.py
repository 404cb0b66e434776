"""Builds catalogue datasets, and copies each one's card beside its recipe: `refresh.py [NAME]...`.

A draft's manifest is copied too, so that results from every faithful rebuild share its board.
"""

import shutil

import click

import tsabench_hub as tsa
from tsabench_hub.registry.catalogue import catalogue
from tsabench_hub.registry.manifest import CARD
from tsabench_hub.registry.release.references import DRAFT
from tsabench_hub.registry.release.versions import release_path
from tsabench_hub.registry.store import MANIFEST


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(catalogue())))
def main(names: tuple[str, ...]) -> None:
    """Build those datasets, or all, and refresh their committed cards."""
    for name in names or catalogue():
        built, recipe = tsa.build(name), catalogue()[name]
        shutil.copy(built / CARD, recipe.parent)
        shutil.rmtree(recipe.with_name("figures"), ignore_errors=True)
        shutil.copytree(built / "figures", recipe.with_name("figures"))
        if release_path(recipe, name, built.name).exists():
            recipe.with_name(DRAFT).unlink(missing_ok=True)
        else:
            shutil.copy(built / MANIFEST, recipe.with_name(DRAFT))


if __name__ == "__main__":
    main()
