"""Resolves a user's config into complete, validated settings."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from docprism.config.collections import resolve_collections, validate_names
from docprism.config.input_formats import is_matrix_source
from docprism.config.keys import build_section, get_defaults
from docprism.config.projection_methods import PROJECTION_METHODS
from docprism.config.settings import (
    RECIPE_SECTIONS,
    Collection,
    CollectionDefaults,
    FittingSettings,
    Recipe,
    ScalingSettings,
    Settings,
    TopicSettings,
    WeightingSettings,
)
from docprism.config.validation import load_bundled_config, validate_config
from docprism.errors import DocprismError, format_list, suggest_match

DEFAULT_RECIPE = "recommended"
# The directories of a collection, beside which each recipe gets its own.
RESERVED_RECIPE_NAMES = "tables", "topics", "pictures", "history", "work"


def apply_defaults(
    config: Mapping[str, Any], format_key: Callable[[str], str] = str
) -> dict[str, Any]:
    """Return the validated `config` over the defaults, and over the demo if it has no collection.

    `format_key` maps a key's dotted path to its name in an error message.
    """
    valid_config = validate_config(config, format_key=format_key)
    if not valid_config.get("collections") and "collections" in config:
        raise DocprismError("'collections' is empty. Indent each collection's name under it.")
    defaults = {"recipes": [DEFAULT_RECIPE], **get_defaults(CollectionDefaults, Settings)}
    layers = [defaults | {"topics": get_defaults(TopicSettings)}, valid_config]
    if "collections" not in valid_config:
        layers.insert(1, load_bundled_config("config/demo.yaml"))
    merged_values = {key: value for layer in layers for key, value in layer.items()}
    merged_values["topics"] = {
        key: value for layer in layers for key, value in layer.get("topics", {}).items()
    }
    if (
        "topics" in valid_config
        and not merged_values["topics"]["axes"]
        and "axes" not in valid_config["topics"]
    ):
        raise DocprismError("topics needs the key 'axes', as in topics: {axes: [20]}.")
    return merged_values


def resolve_config(config: Mapping[str, Any]) -> Settings:
    """Return the settings for `config`, or raise DocprismError for its first invalid value."""
    values = apply_defaults(config)
    defaults = build_section(CollectionDefaults, values)
    collections = resolve_collections(values["collections"], defaults)
    topic_methods = tuple(name for name in ("pca", "ica") if name in values["topics"]["methods"])
    settings = build_section(
        Settings,
        values,
        collections=collections,
        recipes=resolve_recipes(values["recipes"]),
        methods=_resolve_methods(values["methods"], collections.values()),
        topics=build_section(TopicSettings, values["topics"], methods=topic_methods),
    )
    for collection in collections.values():
        _validate_views(settings, collection)
        if collection.category_settings.is_guided:
            validate_guided_recipes(settings.recipes.values())
    return settings


def _validate_views(settings: Settings, collection: Collection) -> None:
    """Raise DocprismError if `settings` need embeddings that `collection` cannot supply."""
    requesters = []
    if collection.defaults.clusters and not collection.model:
        names = (name for name, recipe in settings.recipes.items() if recipe.view == "meaning")
        requesters = [f"the recipe '{name}'" for name in names]
    if settings.topics.axes and settings.topics.view == "meaning":
        requesters.append("'topics'")
        if collection.model or collection.source.rows is not None:
            kind = "takes a stored model" if collection.model else "is an edge list"
            raise DocprismError(
                f"'topics' has view: meaning, and the collection '{collection.name}' {kind}. "
                "Set view: words, or run that collection apart."
            )
    if collection.vectors or not requesters:
        return
    subject = f"{requesters[0]} has view: meaning, and the collection '{collection.name}'"
    if is_matrix_source(collection.source):
        raise DocprismError(f"{subject} has no text to embed. Give it 'vectors', or run it apart.")
    if collection.defaults.embeddings == "none":
        raise DocprismError(f"{subject} has embeddings: none. Remove one, or give it 'vectors'.")


def validate_guided_recipes(recipes: Iterable[Recipe]) -> None:
    """Raise DocprismError unless one of `recipes` runs the search that categories guide."""
    if all(recipe.finish != "refine" for recipe in recipes):
        raise DocprismError(
            "categories and examples need a recipe with finish: refine. Use the recipe "
            f"'{DEFAULT_RECIPE}', alone or beside the others."
        )


def _suggest_choice(name: str, choices: Mapping[str, object]) -> str:
    return suggest_match(name, choices) or f" Choose from {format_list(choices)}."


def _resolve_methods(method_names: list[str], collections: Iterable[Collection]) -> tuple[str, ...]:
    """Return the distinct projection methods in `method_names`, omitting names of user vectors."""
    vector_names = {name for collection in collections for name in collection.vectors}
    methods = [name.strip().lower() for name in method_names if name not in vector_names]
    for name in methods:
        if name not in PROJECTION_METHODS:
            hint = _suggest_choice(name, PROJECTION_METHODS)
            raise DocprismError(f"methods has '{name}', which is not a method.{hint}")
    if not methods and not all(collection.vectors for collection in collections):
        raise DocprismError("methods names only vectors, and a collection has none. Add lsa.")
    return tuple(dict.fromkeys(methods))


def expand_recipes(entries: list[str | dict[str, Any]]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the name and all keys of each recipe in `entries`, merged over those of its base."""
    defaults = get_defaults(*RECIPE_SECTIONS)
    builtin = load_bundled_config("config/recipes.yaml")
    recipes = {name: defaults | keys for name, keys in builtin.items()}
    for item in entries:
        entry = {"name": item.lower(), "base": item} if isinstance(item, str) else dict(item)
        name = entry.pop("name")
        base = entry.pop("base", name if name in recipes else DEFAULT_RECIPE)
        base = base if base in recipes else base.lower()
        if base not in recipes:
            hint = _suggest_choice(base, recipes)
            raise DocprismError(f"recipes has '{base}', which is not a recipe.{hint}")
        recipes[name] = recipes[base] | entry
        yield name, recipes[name]


def resolve_recipes(entries: list[str | dict[str, Any]]) -> dict[str, Recipe]:
    """Return the recipes in `entries` by name, or raise DocprismError for an invalid name."""
    recipes = [_build_recipe(name, keys) for name, keys in expand_recipes(entries)]
    validate_names([recipe.name for recipe in recipes], "recipe", RESERVED_RECIPE_NAMES)
    return {recipe.name: recipe for recipe in recipes}


def get_builtin_recipe(name: str) -> Recipe:
    """Return the bundled recipe `name`."""
    return resolve_recipes([name])[name]


def _build_recipe(name: str, values: dict[str, Any]) -> Recipe:
    weighting = build_section(WeightingSettings, values)
    scaling = build_section(ScalingSettings, values)
    fitting = build_section(FittingSettings, values)
    return build_section(
        Recipe, values, name=name, weighting=weighting, scaling=scaling, fitting=fitting
    )
