"""Every config key, declared once. The schema, the defaults and the flags follow from here.

Sections are named tuples, so that a job's settings are an immutable value that can be compared.
"""

from typing import Annotated, Literal, NamedTuple, TypeAlias

from docprism.config.categories import Category
from docprism.config.keys import (
    BOOLEAN_SCHEMA,
    CATEGORIES_SCHEMA,
    COLUMN_LIST_SCHEMA,
    COLUMN_SCHEMA,
    COUNT_SCHEMA,
    SIZE_SCHEMA,
    TEXT_SCHEMA,
    WORD_LIST_SCHEMA,
    Key,
    allow_keyword,
    build_dict_schema,
    build_enum_schema,
    build_integer_schema,
    build_list_schema,
    build_section_schema,
)

Auto: TypeAlias = Literal["auto"]
Limit: TypeAlias = int | Literal["all"]
Dimensions: TypeAlias = int | str  # "upto30" is 30, or fewer on a small collection
Column: TypeAlias = str | int  # a name, or a position counted from 1
FeatureView: TypeAlias = Literal["words", "meaning"]
TextUnit: TypeAlias = Literal["document", "passage"]
TokenizerName: TypeAlias = Literal["standard", "paper"]

DEFAULT_SHARD_MEGABYTES = 32
MAX_DIMS_PREFIX = "upto"
AUTO_DIMS = tuple(f"{MAX_DIMS_PREFIX}{dims}" for dims in (10, 30, 100))
SIZE_LIST_DESCRIPTION = "a list of whole numbers from 1 to 5000"
SAMPLE_SIZE_SCHEMA = allow_keyword(build_integer_schema(10), "all")
CHARACTER_SCHEMA = {"type": "string", "maxLength": 1, "description": "one character, or ''"}
MEGABYTES_SCHEMA = {"type": "number", "minimum": 0.001, "description": "a number from 0.001"}
NON_NEGATIVE_SCHEMA = {"type": "number", "minimum": 0, "description": "a number from 0"}


def apply_limit(total: int, limit: Limit) -> int:
    """Return `total`, capped at `limit` unless that is "all"."""
    return total if limit == "all" else min(total, limit)


class Source(NamedTuple):
    """The location of a collection's documents, and the options for reading them."""

    path: Annotated[str, Key(TEXT_SCHEMA, is_path=True)] = ""
    docstrings: Annotated[
        tuple[str, ...], Key(build_list_schema(TEXT_SCHEMA, "a list of installed libraries"))
    ] = ()
    format: Annotated[
        str | None, Key(TEXT_SCHEMA, "the kind of file, if its name does not tell")
    ] = None
    language: Annotated[str, Key(TEXT_SCHEMA, "the documents' language (default: auto)")] = "auto"
    text_unit: Annotated[
        TextUnit,
        Key(build_enum_schema("document", "passage"), "passage finds several themes in a text"),
    ] = "document"
    encoding: Annotated[str | None, Key(TEXT_SCHEMA, "the files' encoding, such as cp1250")] = None
    delimiter: Annotated[str | None, Key(TEXT_SCHEMA, "the character between a table's cells")] = (
        None
    )
    quote: Annotated[str | None, Key(CHARACTER_SCHEMA, "the character around quoted cells")] = None
    header: Annotated[bool | None, Key(BOOLEAN_SCHEMA, "whether the table has a header row")] = None
    sheet: Annotated[str | None, Key(TEXT_SCHEMA, "a workbook's sheet")] = None
    text: Annotated[
        tuple[Column, ...], Key(COLUMN_LIST_SCHEMA, "the column of text, by name or number")
    ] = ()
    label: Annotated[
        Column | None, Key(COLUMN_SCHEMA, "the column of labels, which only score")
    ] = None
    id: Annotated[Column | None, Key(COLUMN_SCHEMA, "the column of ids, or none")] = None
    carry: Annotated[
        tuple[Column, ...], Key(COLUMN_LIST_SCHEMA, "a column to copy into the assignments")
    ] = ()
    labels: Annotated[str | None, Key(TEXT_SCHEMA, "a table of ids and labels", is_path=True)] = (
        None
    )
    keep: Annotated[
        tuple[str, ...], Key(build_list_schema(TEXT_SCHEMA, "a list of labels"), "a label to keep")
    ] = ()
    rows: Annotated[Column | None, Key(COLUMN_SCHEMA, "an edge list's column of items")] = None
    columns: Annotated[Column | None, Key(COLUMN_SCHEMA, "an edge list's column of entities")] = (
        None
    )
    values: Annotated[Column | None, Key(COLUMN_SCHEMA, "an edge list's column of weights")] = None
    names: Annotated[
        str | None, Key(TEXT_SCHEMA, "a table of item ids and names", is_path=True)
    ] = None
    min_degree: Annotated[int, Key(COUNT_SCHEMA, "the fewest entities that an item needs")] = 1
    min_column_degree: Annotated[
        int, Key(COUNT_SCHEMA, "the fewest items that an entity needs")
    ] = 1


class AnalyzerSettings(NamedTuple):
    """How text is converted to terms. A stop list is a tuple of words or a file's path."""

    language: str = "auto"  # the source's
    stemming: Annotated[bool, Key(BOOLEAN_SCHEMA, "whether words are cut to their stems")] = True
    stop_words: Annotated[
        tuple[str, ...] | str | None,
        Key(WORD_LIST_SCHEMA, "stop words to use instead", is_path=True),
    ] = None
    extra_stop_words: Annotated[
        tuple[str, ...] | str, Key(WORD_LIST_SCHEMA, "stop words to add", is_path=True)
    ] = ()


class CategorySettings(NamedTuple):
    """The user's own categories: listed, in a file at a path, or in a column of examples."""

    categories: Annotated[
        tuple[Category, ...] | str,
        Key(CATEGORIES_SCHEMA, "your categories: a codebook, or their names", is_path=True),
    ] = ()
    example_column: Annotated[
        Column | None, Key(COLUMN_SCHEMA, "the column that gives some rows a category")
    ] = None
    discover_clusters: Annotated[
        bool, Key(BOOLEAN_SCHEMA, "false gives every text its nearest category")
    ] = True

    @property
    def is_guided(self) -> bool:
        """Whether the user gave categories or examples."""
        return bool(self.categories) or self.example_column is not None


class CollectionDefaults(NamedTuple):
    """Top-level keys that a collection may override."""

    clusters: Annotated[
        tuple[int, ...] | Auto,
        Key(allow_keyword(build_list_schema(SIZE_SCHEMA, SIZE_LIST_DESCRIPTION), "auto")),
    ] = "auto"
    embeddings: Annotated[
        str, Key(TEXT_SCHEMA, "auto, none, a model's name on the hub, or its directory")
    ] = "auto"
    embedding_budget: Annotated[
        Limit,
        Key(allow_keyword(build_integer_schema(1), "all"), "the most tokens to embed, or all"),
    ] = 2_500_000


class ClusterSelection(NamedTuple):
    """The clusters of another collection whose documents form a child collection."""

    collection: Annotated[str, Key(TEXT_SCHEMA)]
    clusters: Annotated[
        tuple[int, ...], Key(build_list_schema(SIZE_SCHEMA, "a list of cluster numbers", 1))
    ]


SELECTION_SCHEMA = build_section_schema(
    "{collection: news, clusters: [2, 5]}", ClusterSelection, required=["collection", "clusters"]
)


class Collection(NamedTuple):
    """One collection's settings. With a `parent`, it inherits `source` and `analysis`."""

    name: str
    source: Source
    analyzer_settings: AnalyzerSettings
    category_settings: CategorySettings
    defaults: CollectionDefaults
    vectors: Annotated[
        dict[str, str],
        Key(build_dict_schema(TEXT_SCHEMA, "{minilm: embeddings.npy}"), is_path=True),
    ]
    partitions: Annotated[
        dict[str, str], Key(build_dict_schema(TEXT_SCHEMA, "{lda: lda.csv}"), is_path=True)
    ]
    parent: Annotated[ClusterSelection | None, Key(SELECTION_SCHEMA, alias="from")] = None
    published: Annotated[str | None, Key(build_enum_schema("web-jc", "web-jv"))] = None
    model: Annotated[
        str | None,
        Key(TEXT_SCHEMA, "sort into a stored model's clusters, and fit nothing", is_path=True),
    ] = None
    dates: Annotated[
        str,
        Key(
            build_enum_schema("auto", "day-first", "month-first", "year-first"),
            "how to read a date such as 01/02/24",
        ),
    ] = "auto"
    period: Annotated[
        str,
        Key(
            build_enum_schema("auto", "hour", "day", "week", "month", "quarter", "year"),
            "the period of the trends of carried dates",
        ),
    ] = "auto"
    compare_at: Annotated[
        str | None, Key(TEXT_SCHEMA, "a date, to compare the clusters before it and since")
    ] = None


# A recipe's defaults are the recipe `recommended`.


class WeightingSettings(NamedTuple):
    """How counts are sampled and weighted before projection."""

    formula: Annotated[
        str, Key(build_enum_schema("counts", "binary", "log", "tfidf"), alias="weighting")
    ] = "tfidf"
    min_df: Annotated[int | Auto, Key(allow_keyword(COUNT_SCHEMA, "auto"))] = "auto"
    unit_documents: Annotated[bool, Key(BOOLEAN_SCHEMA)] = True
    drop_repeats: Annotated[bool, Key(BOOLEAN_SCHEMA)] = True
    sample: Annotated[Limit, Key(SAMPLE_SIZE_SCHEMA)] = 30_000


class ScalingSettings(NamedTuple):
    """How the projected scores are scaled."""

    sphere: Annotated[bool, Key(BOOLEAN_SCHEMA)] = False
    unit_rows: Annotated[bool, Key(BOOLEAN_SCHEMA)] = True


class FittingSettings(NamedTuple):
    """The hyperparameters of one EM or k-means run."""

    algorithm: Annotated[str, Key(build_enum_schema("em", "kmeans"))] = "em"
    covariance: Annotated[str, Key(build_enum_schema("diagonal", "spherical", "shared"))] = (
        "spherical"
    )
    starts: Annotated[int, Key(SIZE_SCHEMA)] = 1
    seeding: Annotated[str, Key(build_enum_schema("random", "spread"))] = "spread"
    start_iterations: Annotated[int, Key(COUNT_SCHEMA)] = 20
    start_sample: Annotated[Limit, Key(SAMPLE_SIZE_SCHEMA)] = 4000
    scale_axes: Annotated[bool, Key(BOOLEAN_SCHEMA)] = False
    max_iterations: Annotated[int, Key(COUNT_SCHEMA)] = 100
    # Loose, since a few iterations suffice before the refinement.
    tolerance: Annotated[float, Key(NON_NEGATIVE_SCHEMA)] = 0.1


class Recipe(NamedTuple):
    """A named set of hyperparameters."""

    name: Annotated[str, Key(TEXT_SCHEMA)]
    weighting: WeightingSettings
    scaling: ScalingSettings
    fitting: FittingSettings
    base: Annotated[str | None, Key(TEXT_SCHEMA)] = None
    tokens: Annotated[TokenizerName, Key(build_enum_schema("standard", "paper"))] = "standard"
    finish: Annotated[str, Key(build_enum_schema("best", "refine"))] = "refine"
    view: Annotated[FeatureView, Key(build_enum_schema("words", "meaning"))] = "words"

    @property
    def uses_embeddings(self) -> bool:
        """Whether this recipe's final clustering uses embeddings, if the documents have any."""
        return self.finish == "refine" or self.view == "meaning"


class TopicSettings(NamedTuple):
    """The keys under `topics`, which configure the soft topic axes."""

    methods: Annotated[
        tuple[str, ...],
        Key(build_list_schema(build_enum_schema("pca", "ica"), "a list of pca and ica", 1)),
    ] = ("pca", "ica")
    axes: Annotated[
        tuple[int, ...], Key(build_list_schema(SIZE_SCHEMA, "a list of whole numbers"))
    ] = ()
    seeds: Annotated[int, Key(SIZE_SCHEMA)] = 4
    items: Annotated[tuple[str, ...], Key(build_list_schema(TEXT_SCHEMA, "a list of items"))] = ()
    view: Annotated[FeatureView, Key(build_enum_schema("words", "meaning"))] = "words"


COLLECTION_SECTIONS = Source, AnalyzerSettings, CategorySettings, CollectionDefaults, Collection
RECIPE_SECTIONS = Recipe, WeightingSettings, ScalingSettings, FittingSettings
COLLECTION_SCHEMA = build_section_schema("{path: tickets.csv}", *COLLECTION_SECTIONS)
RECIPE_SCHEMA = build_section_schema(
    "{name: mine, base: paper, min_df: 2}", *RECIPE_SECTIONS, required=["name"]
)
RECIPE_SCHEMA |= {
    "type": ["string", "object"],
    "description": f"a name, or {RECIPE_SCHEMA['description']}",
}


class Settings(NamedTuple):
    """A whole resolved config."""

    collections: Annotated[
        dict[str, Collection],
        Key(build_dict_schema(COLLECTION_SCHEMA, "{tickets: {path: tickets.csv}}")),
    ]
    recipes: Annotated[
        dict[str, Recipe], Key(build_list_schema(RECIPE_SCHEMA, "a list of recipes", 1))
    ]
    topics: Annotated[TopicSettings, Key(build_section_schema("{axes: [20]}", TopicSettings))]
    methods: Annotated[
        tuple[str, ...], Key(build_list_schema(TEXT_SCHEMA, "a list of methods", 1))
    ] = ("lsa",)
    dims: Annotated[
        tuple[int, ...] | Auto,
        Key(allow_keyword(build_list_schema(SIZE_SCHEMA, SIZE_LIST_DESCRIPTION, 1), "auto")),
    ] = "auto"
    seed: Annotated[int, Key(build_integer_schema(0), "every random stream derives from it")] = 0
    seeds: Annotated[int, Key(COUNT_SCHEMA)] = 10
    repeats: Annotated[int, Key(SIZE_SCHEMA)] = 1
    seeds_per_job: Annotated[int | Auto, Key(allow_keyword(COUNT_SCHEMA, "auto"))] = "auto"
    shard_megabytes: Annotated[float, Key(MEGABYTES_SCHEMA)] = DEFAULT_SHARD_MEGABYTES
    pack_clusters: Annotated[bool, Key(BOOLEAN_SCHEMA)] = False
    quote_documents: Annotated[
        bool, Key(BOOLEAN_SCHEMA, "false keeps the text out of the report")
    ] = True

    @property
    def grid_dims(self) -> tuple[Dimensions, ...]:
        """The grid's dimensions, with "auto" expanded."""
        return AUTO_DIMS if self.dims == "auto" else self.dims


CONFIG_SCHEMA = build_section_schema("{clusters: [8]}", Settings, CollectionDefaults)
